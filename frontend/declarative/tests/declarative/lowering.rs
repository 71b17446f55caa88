//! Lowering of documents and of a script's calls.

use std::time::Duration;

use dw_declarative::ScriptCall;
use dw_ir::{
    Condition, Diagnostic, FileId, Filesystem, Flow, Input, Member, ModelSelection, Node, OnError, Op, Part,
    Permissions, RetryPolicy, SpannedValue, SpannedValueKind,
};
use dw_ir::{Schedule, Span, Spanned, Template, Workflow};
use dw_syntax::parse_json;
use serde_json::json;

use crate::{EVERY_FIELD, lower, lower_valid};

fn find_node(workflow: &Workflow, name: &str) -> Node {
    let mut found = None;
    for phase in workflow.body.nodes() {
        phase.walk(&mut |node| found = found.or(Some(node).filter(|node| *node.name == name)));
    }
    found.unwrap().clone()
}

fn create_model_selection(model: &str, effort: &str) -> ModelSelection {
    ModelSelection { model: Some(model.to_owned()), effort: Some(effort.to_owned()) }
}

fn create_retry_policy(timeout: u64, idle_timeout: u64, retries: u32) -> RetryPolicy {
    let [timeout, idle_timeout] = [timeout, idle_timeout].map(Duration::from_secs);
    RetryPolicy { timeout, idle_timeout, retries, ..RetryPolicy::default() }
}

fn as_literal(template: &Template) -> Option<&str> {
    match &*template.parts {
        [Part::Text(text)] => Some(text),
        _ => None,
    }
}

#[test]
fn runtime_defaults_are_folded_into_each_call() {
    let workflow = lower_valid(EVERY_FIELD);
    let Op::Call(call) = find_node(&workflow, "plain").op else { panic!("not a call") };
    assert_eq!(
        (call.model_selection.clone(), call.retry_policy, call.permissions.network),
        (create_model_selection("shared", "low"), create_retry_policy(5400, 90, 1), true)
    );
    assert!(matches!(call.input, Input::Literal(value) if value == json!({"depth": "{{not a template}}"})));
    let Op::Command(command) = find_node(&workflow, "suite").op else { panic!("not a command") };
    assert_eq!([command.timeout, workflow.runtime.setup_timeout], [Duration::from_mins(90); 2]);
    assert_eq!(workflow.runtime.max_tokens.unwrap().value, 5_000_000_000);
    assert!(matches!(workflow.body.flow(), Flow::Phases { schedule: Schedule::Dataflow, result: Some(_) }));
}

#[test]
fn verifier_inherits_the_model_selection_but_not_the_permissions() {
    let Op::Mutate(writer) = find_node(&lower_valid(EVERY_FIELD), "writer").op else { panic!("not a writer") };
    let (worker, verifier) = (writer.worker.as_agent().unwrap(), writer.verifier.as_ref().unwrap());
    for call in [worker, verifier] {
        assert_eq!(
            (&call.model_selection, call.retry_policy),
            (&create_model_selection("own", "xhigh"), create_retry_policy(300, 60, 0))
        );
    }
    assert_eq!((worker.permissions.filesystem, worker.permissions.network), (Filesystem::WorkspaceWrite, true));
    assert_eq!(verifier.permissions, Permissions::default());
    assert_eq!(
        (writer.repairs, writer.checks.len(), writer.workspace_key.unwrap().value),
        (2, 1, "shared-unit".to_owned())
    );
}

#[test]
fn stages_and_iterations_take_the_previous_value_as_input() {
    let workflow = lower_valid(EVERY_FIELD);
    for name in ["read", "round"] {
        assert!(matches!(find_node(&workflow, name).op, Op::Call(call) if matches!(call.input, Input::Previous)));
    }
    assert!(matches!(find_node(&workflow, "again").op, Op::Loop(repeat) if repeat.initial == json!([1])));
    assert!(matches!(find_node(&workflow, "both").op, Op::Scope(scope) if scope.on_error == OnError::Continue));
    assert!(matches!(find_node(&workflow, "chmod").when, Some(Condition::NotEquals(_, value)) if value.is_null()));
}

#[test]
fn a_program_has_only_the_access_that_it_declares() {
    let workflow = lower_valid(EVERY_FIELD);
    let get_access = |program: &dw_ir::Program| (program.network, program.env.join(","));
    let get_command = |name| find_node(&workflow, name).get_command().unwrap().clone();
    // The sample sets `runtime.networkAccess`.
    assert_eq!(get_access(&get_command("suite").program), (None, String::new()));
    assert_eq!(get_access(&get_command("pack").program), (Some(false), "CI".to_owned()));
    let setup: Vec<_> = workflow.runtime.setup.iter().map(get_access).collect();
    assert_eq!(setup, [(None, String::new()), (Some(true), "NPM_TOKEN".to_owned())]);
    let Op::Mutate(writer) = find_node(&workflow, "format").op else { panic!("not a writer") };
    assert_eq!(get_access(&writer.checks[0]), (None, "CI".to_owned()));
    let verifier = writer.verifier.unwrap();
    assert_eq!(verifier.permissions, Permissions::default());
    assert_eq!(verifier.model_selection, create_model_selection("shared", "low"));
}

#[test]
fn a_number_in_a_command_is_passed_as_written() {
    let Op::Command(command) = find_node(&lower_valid(EVERY_FIELD), "chmod").op else { panic!("not a command") };
    let arguments: Vec<_> = command.program.argv.iter().map(as_literal).collect();
    assert_eq!(arguments, [Some("chmod"), Some("0755"), Some("1.10"), Some(""), None]);
}

#[test]
fn each_misspelt_key_gives_one_diagnostic_that_suggests_the_key() {
    let is_data = |before: &str| before.ends_with("&any { ") || before.ends_with("input: { ");
    for (end, _) in EVERY_FIELD.match_indices(':') {
        let start = EVERY_FIELD[..end].trim_end_matches(char::is_alphabetic).len();
        let (before, key, after) = (&EVERY_FIELD[..start], &EVERY_FIELD[start..end], &EVERY_FIELD[end..]);
        if !is_data(before) {
            let (workflow, diagnostics) = lower(&format!("{before}{key}x{after}"));
            let helps: Vec<_> =
                diagnostics.iter().map(|diagnostic| diagnostic.help.clone().unwrap_or_default()).collect();
            assert_eq!(helps, [format!("did you mean `{key}`?")], "{diagnostics:#?}");
            assert!(workflow.is_some());
        }
    }
}

fn replace_nulls_with_computed(value: &SpannedValue) -> SpannedValue {
    let member =
        |member: &Member| Member { key: member.key.clone(), value: replace_nulls_with_computed(&member.value) };
    let kind = match &value.kind {
        SpannedValueKind::Null => SpannedValueKind::Computed,
        SpannedValueKind::Array(items) => {
            SpannedValueKind::Array(items.iter().map(replace_nulls_with_computed).collect())
        }
        SpannedValueKind::Object(members) => SpannedValueKind::Object(members.iter().map(member).collect()),
        other => other.clone(),
    };
    SpannedValue { span: value.span, kind }
}

/// Each null in `options` represents a computed value.
fn lower_script_agent(options: &str) -> (Op, Vec<Diagnostic>) {
    let mut diagnostics = Vec::new();
    let options = &replace_nulls_with_computed(&parse_json(options, FileId::default(), &mut diagnostics).unwrap());
    let call = ScriptCall { name: Spanned::default(), options };
    (call.lower_agent(Template::literal("Go.", Span::default()), &mut diagnostics).op, diagnostics)
}

#[test]
fn script_strings_are_literal_and_computed_values_are_unknown() {
    let (op, diagnostics) = lower_script_agent(
        r#"{"outputSchema": {"properties": null}, "mode": "mutating", "model": null, "ownership": ["{{a}}", null],
            "verification": {"prompt": "{{ is fine", "outputSchema": {"type": "object"}}}"#,
    );
    let Op::Mutate(writer) = op else { panic!("not a writer") };
    assert_eq!(diagnostics, []);
    let (worker, verifier) = (writer.worker.as_agent().unwrap(), writer.verifier.as_ref().unwrap());
    assert!(worker.output.spanned_value().is_none() && verifier.output.spanned_value().is_some());
    assert_eq!(writer.ownership.iter().map(as_literal).collect::<Vec<_>>(), [Some("{{a}}"), None]);
    assert_eq!(as_literal(&verifier.prompt), Some("{{ is fine"));
}

#[test]
fn script_options_are_validated_with_the_document_grammar() {
    let (_, diagnostics) = lower_script_agent(r#"{"workingDirectory": "/", "timeout": "soon"}"#);
    let codes: Vec<_> = diagnostics.iter().map(|diagnostic| diagnostic.code.name).collect();
    assert_eq!(codes, ["unknown-field", "missing-field", "bad-duration"]);
}
