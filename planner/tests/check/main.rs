//! Tests of the planner, using YAML workflows as input.

mod bounds;
mod edits;
mod generated;
mod nesting;
mod output_contract;
mod scale;
mod schemas;
mod selectors;

use dw_ir::{Diagnostic, FileId, Workflow};
use dw_planner::{Options, Plan};
use serde_json::Value;

const WRITES: &str =
    "mode: mutating, ownership: ['src/**'], verification: {prompt: p, outputSchema: «accepted: {type: boolean}»}";

/// Adds the document header to `body` and expands its abbreviations. `OUT` is an output schema with a field of each
/// kind, `WRITES` makes an agent a writer, and `«a: S, b: T»` is a closed object with required properties.
fn expand_document(body: &str) -> String {
    const OUT: &str = "outputSchema: «text: {type: string}, flag: {type: boolean}, maybe: {type: [string, 'null']}, \
        level: {type: string, enum: [low, high]}, list: {type: array, maxItems: 3, items: «id: {type: string}»}»";
    let mut text = body.replace("OUT", OUT).replace("WRITES", WRITES);
    while let Some(open) = text.rfind('«') {
        let close = open + text[open..].find('»').unwrap();
        let properties = format!("{{{}}}", &text[open + '«'.len_utf8()..close]);
        let parsed = dw_syntax::parse_yaml(&properties, Default::default(), &mut Vec::new()).expect(&properties);
        let names: Vec<_> =
            parsed.as_object().unwrap().iter().map(|member| format!("'{}'", member.key.value)).collect();
        let schema = format!(
            "{{type: object, additionalProperties: false, required: [{}], properties: {properties}}}",
            names.join(", ")
        );
        text.replace_range(open..close + '»'.len_utf8(), &schema);
    }
    let args =
        if text.contains("argsSchema") { "" } else { "argsSchema: {type: object, additionalProperties: false}\n" };
    format!(
        "apiVersion: codex.openai.com/v1alpha1\nkind: Workflow\nmetadata: {{name: t, description: t}}\n{args}{text}"
    )
}

fn format_agent(id: &str, prompt: &str) -> String {
    format!("{{id: {id}, type: agent, agent: {{id: x, prompt: '{prompt}', OUT}}}}")
}

fn format_phases(phases: &[&str]) -> String {
    format!("phases: [{}]\n", phases.join(", "))
}

fn create_options(args: Value) -> Options {
    Options { args: Some(args), ..Options::default() }
}

fn check_body(body: &str, options: &Options) -> (Option<Plan>, Vec<Diagnostic>) {
    check_document(&expand_document(body), options)
}

fn lower_document(text: &str, file: FileId, diagnostics: &mut Vec<Diagnostic>) -> Option<Workflow> {
    let parsed = dw_syntax::parse_yaml(text, file, diagnostics)?;
    dw_declarative::lower_document(&parsed, text, diagnostics)
}

fn check_document(text: &str, options: &Options) -> (Option<Plan>, Vec<Diagnostic>) {
    let mut diagnostics = Vec::new();
    let workflow = lower_document(text, FileId::default(), &mut diagnostics);
    (workflow.and_then(|workflow| dw_planner::check(workflow, options, &mut diagnostics)), diagnostics)
}

#[track_caller]
fn assert_diagnostic_with(options: &Options, body: &str, expected: &str) {
    assert_only_diagnostic(&check_body(body, options).1, body, expected);
}

/// `expected` is "" for no diagnostic. Otherwise it is "error CODE" or "warning CODE" for exactly one diagnostic,
/// optionally followed by ": TEXT" that the diagnostic must contain. `body` is printed if the assertion fails.
#[track_caller]
fn assert_only_diagnostic(diagnostics: &[Diagnostic], body: &str, expected: &str) {
    let format_diagnostic = |diagnostic: &Diagnostic| {
        let (label, help) =
            (diagnostic.label.as_deref().unwrap_or_default(), diagnostic.help.as_deref().unwrap_or_default());
        let related: Vec<_> = diagnostic.related.iter().map(|(_, label)| label.as_str()).collect();
        let severity = if diagnostic.is_error() { "error" } else { "warning" };
        format!(
            "{severity} {} | {} | {label} | {} | {help}",
            diagnostic.code.name,
            diagnostic.message,
            related.join(" | ")
        )
    };
    let actual: Vec<_> = diagnostics.iter().map(format_diagnostic).collect();
    let (kind, expected_text) = expected.split_once(": ").unwrap_or((expected, ""));
    let matches = match &actual[..] {
        [] => expected.is_empty(),
        [only] => only.starts_with(&format!("{kind} |")) && only.contains(expected_text),
        _ => false,
    };
    assert!(matches, "expected {expected:?} of\n{body}\nbut got {actual:#?}");
}

#[track_caller]
fn assert_diagnostic(body: &str, expected: &str) {
    assert_diagnostic_with(&Options::default(), body, expected);
}
