//! Whole workflows, from their text to the outline of their plan.

use dw_agent::generate_example;
use dw_ir::{Diagnostic, FileId, Sources, Workflow};
use dw_planner::summary::PlanSummary;
use dw_planner::{Options, OutputContract};
use dw_syntax::{parse_json, parse_yaml};
use petgraph::algo::is_cyclic_directed;
use petgraph::graph::DiGraph;
use serde_json::{Value, json};

use crate::seeds::documents;
use crate::tree::Parser;
use crate::{assert_placed, source};

const HEADER: &str = "apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: {name: n, description: d}
argsSchema: {type: object, additionalProperties: false}
phases:
- id: p
";

const MODULES: [&str; 5] = ["main.ts", "a.ts", "b.ts", "c.mjs", "d.cjs"];

pub fn declarative(text: &str) {
    let ((Some(outline), warnings), [document]) = (plan_of(parse_yaml, text, None), &documents(text)[..]) else {
        return;
    };
    // Some warnings are about how YAML was written, and hold back an error that would only repeat them.
    if warnings.is_empty() {
        let (as_json, problems) = plan_of(parse_json, &document.to_string(), None);
        assert_eq!(as_json.map(|outline| outline.calls), Some(outline.calls), "{problems:?}");
    }
    if let (Some(particular), _) = plan_of(parse_yaml, text, Some(generate_example(&document["argsSchema"]))) {
        let (inner, outer) = (particular.calls, outline.calls);
        assert_eq!(inner.union(outer), outer, "arguments took the calls out of their bounds");
    }
}

/// A template in any style of YAML scalar, whose mistakes have to be found again through its quotes and folds.
pub fn scalar(text: &str) {
    let document = format!("{HEADER}  type: approval\n  message: {text}");
    for diagnostic in plan_of(parse_yaml, &document, None).1 {
        let written = &document[diagnostic.span.range()];
        assert!(
            diagnostic.message != "`}}` closes nothing" || written == "}}" || written.contains('\\'),
            "{diagnostic:?}"
        );
    }
}

pub fn typescript(text: &str) {
    coordinator(&[text]);
}

/// A module on each line, named as in `MODULES`.
pub fn modules(text: &str) {
    coordinator(&text.splitn(MODULES.len(), '\n').collect::<Vec<_>>());
}

/// Whatever has a workflow can also be compiled for the engine, from the snapshot that a run would store.
fn coordinator(sources: &[&str]) {
    let imports: Value = MODULES.map(|name| (format!("./{name}"), name)).into_iter().collect();
    let files = sources.iter().map(|source| json!({"imports": imports, "source": source}));
    let files: Value = MODULES.into_iter().zip(files).collect();
    let bundle = format!("// codex-dw bundle 1: the sources of a coordinator, entry first.\nexport default {files};\n");
    let mut coordinator = dw_typescript::lower_bundle(&bundle).unwrap();
    assert_eq!(dw_typescript::compile(&coordinator.bundle).is_ok(), coordinator.workflow.is_some());
    plan(coordinator.workflow, None, &coordinator.sources, &mut coordinator.diagnostics);
}

/// What the checker says of a workflow with this one phase.
pub fn problems_in(phase: Value) -> Vec<Diagnostic> {
    let mut document = documents(HEADER).remove(0);
    document["phases"][0] = phase;
    plan_of(parse_json, &document.to_string(), None).1
}

fn plan_of(parser: Parser, text: &str, args: Option<Value>) -> (Option<PlanSummary>, Vec<Diagnostic>) {
    let mut problems = Vec::new();
    let tree = parser(text, FileId::default(), &mut problems);
    let workflow = tree.and_then(|tree| dw_declarative::lower_document(&tree, text, &mut problems));
    (plan(workflow, args, &source(text), &mut problems), problems)
}

/// There is either an error or a plan, and a plan holds nothing that a run would refuse.
pub fn plan(
    workflow: Option<Workflow>,
    args: Option<Value>,
    sources: &Sources,
    problems: &mut Vec<Diagnostic>,
) -> Option<PlanSummary> {
    let options = Options { args, ..Options::default() };
    let plan = workflow.and_then(|workflow| dw_planner::check(workflow, &options, problems));
    assert_placed(problems, sources);
    assert_eq!(plan.is_none(), problems.iter().any(Diagnostic::is_error));
    let outline = plan?.summarize();
    let waits = DiGraph::<(), (), usize>::from_edges(outline.edges.iter().map(|edge| (edge.from, edge.to)));
    assert!(waits.node_count() <= outline.phases.len() && !is_cyclic_directed(&waits));
    // What is wrong under a script's condition is only warned of, since the run may not get there.
    for step in outline.list_reachable_steps().into_iter().filter(|_| !outline.scripted || problems.is_empty()) {
        assert!(step.calls.max.is_none_or(|max| step.calls.min <= max), "{step:?}");
        step.agent.iter().for_each(|agent| drop(OutputContract::new(&agent.output_schema).unwrap()));
        step.verifier.iter().for_each(|agent| drop(OutputContract::for_verifier(&agent.output_schema).unwrap()));
    }
    Some(outline)
}
