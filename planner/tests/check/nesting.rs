//! Phases, pipelines and loops inside one another. No frontend emits these, so each test lowers several documents and
//! substitutes one into another.

use dw_ir::{Diagnostic, Edge, Node, OnError, Op, Region, Schedule, Scope, Sources, Workflow};
use dw_planner::summary::StepKind;
use dw_planner::{Options, Plan};

use crate::{WRITES, assert_only_diagnostic, expand_document, format_agent, format_phases, lower_document};

const DATAFLOW: &str = "runtime: {schedule: dataflow}\n";
/// The node named `n` is the one whose operation is replaced.
const NESTED_PHASE: &str = "{id: n, type: approval, message: m}";
const NESTED_STAGE: &str = "{id: n, prompt: p, OUT}";

/// The operation that replaces the node `n` of the enclosing level.
#[derive(Debug)]
enum Level<'a> {
    /// A scope with the phases of this document body.
    Phases(&'a str),
    /// The operation of this phase.
    Operation(&'a str),
}

use Level::{Operation, Phases};

fn get_body_mut(op: &mut Op) -> Option<&mut Region> {
    match op {
        Op::Scope(scope) => Some(&mut scope.body),
        Op::Map(map) => Some(&mut map.body),
        Op::Loop(repeat) => Some(&mut repeat.body),
        _ => None,
    }
}

/// Rebuilds `region`, and so derives its edges again.
fn substitute_operation(region: &Region, replacement: &Op) -> Region {
    let substitute = |mut node: Node| {
        if node.name.value == "n" {
            node.op = replacement.clone();
        } else if let Some(body) = get_body_mut(&mut node.op) {
            *body = substitute_operation(body, replacement);
        }
        node
    };
    Region::new(region.flow().clone(), region.nodes().cloned().map(substitute).collect())
}

/// Each document is a separate file, so that no two selectors have the same span.
fn lower_nested(body: &str, levels: &[Level], sources: &mut Sources) -> Workflow {
    let mut diagnostics = Vec::new();
    let workflow = lower_document(&expand_document(body), sources.add("test.yaml", ""), &mut diagnostics);
    assert_eq!(diagnostics, [], "{body}");
    let workflow = workflow.unwrap();
    let replacement = match levels {
        [] => return workflow,
        [Phases(body), inner @ ..] => {
            Op::Scope(Scope { body: lower_nested(body, inner, sources).body, on_error: OnError::Fail })
        }
        [Operation(phase), inner @ ..] => {
            lower_nested(&format_phases(&[phase]), inner, sources).body.nodes().next().unwrap().op.clone()
        }
    };
    Workflow { body: substitute_operation(&workflow.body, &replacement), ..workflow }
}

fn check_nested(body: &str, levels: &[Level]) -> (Option<Plan>, Vec<Diagnostic>) {
    let mut diagnostics = Vec::new();
    let workflow = lower_nested(body, levels, &mut Sources::default());
    (dw_planner::check(workflow, &Options::default(), &mut diagnostics), diagnostics)
}

#[track_caller]
fn assert_nested_diagnostic(body: &str, levels: &[Level], expected: &str) {
    assert_only_diagnostic(&check_nested(body, levels).1, &format!("{body}\n{levels:#?}"), expected);
}

/// Returns the call bounds, the critical path's length and the peak concurrency under the `large` profile.
#[track_caller]
fn compute_cost(phase: &str, levels: &[Level]) -> (String, u64, u64) {
    let (plan, diagnostics) =
        check_nested(&format!("runtime: {{profile: large}}\n{}", format_phases(&[phase])), levels);
    assert_eq!(diagnostics, []);
    let summary = plan.unwrap().summarize();
    (summary.calls.to_string(), summary.critical_path.sequential.calls, summary.peak_concurrency)
}

fn add_field(node: &str, field: &str) -> String {
    node.replacen('{', &format!("{{{field}, "), 1)
}

fn format_step(prompt: &str) -> String {
    format!("{{id: s, prompt: '{prompt}', OUT}}")
}

fn format_writer(id: &str, glob: &str) -> String {
    format!("{{id: {id}, prompt: p, OUT, {}}}", WRITES.replace("src/**", glob))
}

fn format_pipeline(items: &str, stages: &str) -> String {
    format!("{{id: each, type: pipeline, items: {items}, stages: [{stages}]}}")
}

fn format_loop(agent: &str) -> String {
    format!("{{id: retry, type: loop, maxIterations: 3, until: flag, agent: {agent}}}")
}

#[test]
fn nested_phases_read_only_their_own_earlier_phases() {
    let outer = format_phases(&[&format_agent("outer", "p"), NESTED_PHASE]) + "result: outputs";
    for (prompt, expected) in [
        ("{{outputs.a.text}}", ""),
        ("{{outputs.a.txet}}", "error no-such-field: did you mean `text`?"),
        ("{{outputs.outer}}", "error unknown-phase: `outer` is outside these nested phases"),
        ("{{outputs.b}}", "error phase-order: its own output"),
        ("{{outputs.c}}", "error phase-order: runs later"),
        ("{{input}}", "error out-of-scope"),
    ] {
        let inner =
            format_phases(&[&format_agent("a", "p"), &format_agent("b", prompt), &format_agent("c", "{{outputs}}")]);
        assert_nested_diagnostic(&outer, &[Phases(&inner)], expected);
    }
}

#[test]
fn nested_phases_yield_their_result_or_their_last_output() {
    let inner = format_phases(&[&format_agent("a", "p"), &format_agent("b", "{{outputs.a}}")]);
    for (result, placeholder, expected) in [
        ("", "{{outputs.n.text}}", ""),
        ("", "{{outputs.n.b}}", "error no-such-field"),
        ("", "{{outputs.b}}", "error unknown-phase: inside the phase `n`"),
        ("result: outputs.b.list", "{{outputs.n.text}}", "error no-such-field: is an array"),
        ("result: outputs.c", "{{outputs.n.text}}", "error unknown-phase: no phase `c`"),
    ] {
        let outer = format_phases(&[NESTED_PHASE, &format_agent("z", placeholder)]);
        assert_nested_diagnostic(&outer, &[Phases(&format!("{inner}{result}"))], expected);
    }
}

#[test]
fn nested_phases_inherit_every_root_except_outputs() {
    let outer =
        format!("argsSchema: «a: {{type: string}}»\n{}", format_phases(&[&format_pipeline("[{k: 1}]", NESTED_STAGE)]));
    let repeat = format_loop(NESTED_STAGE).replace("prompt: p", "input: {seed: 1}, prompt: p");
    for (prompt, expected) in [
        ("{{args.a}} {{item.k}} {{index}} {{iteration}} {{input.seed}}", ""),
        ("{{item.other}}", "error no-such-field"),
        ("{{args.other}}", "error no-such-field"),
        ("{{input.text}}", "error no-such-field: in round 0"),
    ] {
        let inner =
            format_phases(&[&format_agent("a", "p"), &format_agent("b", &format!("{{{{outputs.a}}}} {prompt}"))]);
        assert_nested_diagnostic(&outer, &[Operation(&repeat), Phases(&inner)], expected);
    }
}

#[test]
fn nested_phases_have_their_own_order_and_id_checks() {
    let outer = format_phases(&[&format_agent("outer", "p"), NESTED_PHASE]) + "result: outputs";
    let format_waiting = |id, after| add_field(&format_agent(id, "p"), &format!("after: [{after}]"));
    for (runtime, first, second, expected) in [
        (DATAFLOW, format_waiting("a", "b"), format_agent("b", "p"), ""),
        ("", format_waiting("a", "b"), format_agent("b", "p"), "error phase-order"),
        (DATAFLOW, format_waiting("a", "b"), format_waiting("b", "a"), "error phase-cycle: `a` and `b`"),
        ("", format_waiting("a", "outer"), format_agent("b", "p"), "error unknown-phase: is outside"),
        ("", format_agent("a", "p"), format_agent("a", "p"), "error repeated-id: two phases"),
        ("", format_agent("outer", "p"), format_agent("b", "p"), ""),
    ] {
        let inner = format!("{runtime}{}result: outputs", format_phases(&[&first, &second]));
        assert_nested_diagnostic(&outer, &[Phases(&inner)], expected);
    }
}

#[test]
fn nested_reads_create_no_edge_in_the_enclosing_region() {
    let inner = format_phases(&[&format_agent("a", "p"), &format_agent("b", "{{outputs.a}} {{outputs}}")]);
    for (phase, expected) in [(NESTED_PHASE.to_owned(), 0), (add_field(NESTED_PHASE, "when: outputs.a.flag"), 1)] {
        let outer = format!("{DATAFLOW}{}", format_phases(&[&format_agent("a", "p"), &phase]));
        let workflow = lower_nested(&outer, &[Phases(&inner)], &mut Sources::default());
        assert_eq!(workflow.body.graph().edge_count(), expected, "{phase}");
    }
}

#[test]
fn unused_outputs_are_detected_in_each_region_separately() {
    let format_inner = |prompt| format_phases(&[&format_agent("a", "p"), &format_agent("b", prompt)]);
    let outer = format_phases(&[&format_agent("a", "p"), NESTED_PHASE]);
    let (with_reader, without_reader) = (format_inner("{{outputs.a}}"), format_inner("p"));
    assert_nested_diagnostic(&outer, &[Phases(&with_reader)], "warning unread-output: phase `a`");
    assert_nested_diagnostic(
        &format!("{outer}result: outputs"),
        &[Phases(&without_reader)],
        "warning unread-output: phase `a`",
    );
    assert_nested_diagnostic(
        &format!("{outer}result: outputs.a"),
        &[Phases(&with_reader)],
        "warning unread-output: phase `n`",
    );
}

#[test]
fn nested_phases_are_costed_under_their_own_schedule() {
    let each = format_pipeline("[1, 2, 3]", &format_step("p"));
    let inner = format_phases(&[&format_agent("a", "p"), &each, &format_agent("z", "{{outputs}}")]);
    assert_eq!(compute_cost(NESTED_PHASE, &[Phases(&inner)]), ("5".to_owned(), 3, 3));
    let dataflow = format!("{DATAFLOW}{inner}");
    assert_eq!(compute_cost(NESTED_PHASE, &[Phases(&dataflow)]), ("5".to_owned(), 2, 4));
    assert_eq!(compute_cost(&format_pipeline("[1, 2]", NESTED_STAGE), &[Phases(&dataflow)]), ("10".to_owned(), 2, 8));
    assert_eq!(compute_cost(&format_loop(NESTED_STAGE), &[Phases(&dataflow)]), ("5 to 15".to_owned(), 6, 4));
}

#[test]
fn nested_pipelines_and_loops_multiply_their_bounds() {
    let (pair, repeat) = (format_pipeline("[1, 2]", NESTED_STAGE), format_loop(&format_step("p")));
    let triple = format_pipeline("[1, 2, 3]", &format_step("p"));
    let lists = format_pipeline("[[1], [1, 2, 3]]", NESTED_STAGE);
    let each_of_item = format_pipeline("{select: item}", &format_step("p"));
    let outer_loop = format_loop(NESTED_STAGE).replace("until: flag", "until: '0.flag'");
    for (outer, inner, calls, depth, width) in [
        (&pair, &repeat, "2 to 6", 3, 2),
        (&pair, &triple, "6", 1, 6),
        (&add_field(&pair, "onError: continue"), &triple, "2 to 6", 1, 6),
        (&lists, &each_of_item, "2 to 6", 1, 6),
        (&outer_loop, &triple, "3 to 9", 3, 3),
    ] {
        assert_eq!(compute_cost(outer, &[Operation(inner)]), (calls.to_owned(), depth, width), "{outer}\n{inner}");
    }
}

#[test]
fn inner_pipeline_shadows_item_and_inner_loop_does_not() {
    let outer = format_phases(&[&format_pipeline("[{outer: 1}]", NESTED_STAGE)]);
    for (inner, expected) in [
        (format_loop(&format_step("{{item.outer}} {{index}} {{iteration}}")), ""),
        (format_loop(&format_step("{{input.outer}}")), "error no-such-field: did you mean `item.outer`?"),
        (format_pipeline("[{inner: 1}]", &format_step("{{item.inner}}")), ""),
        (format_pipeline("[{inner: 1}]", &format_step("{{item.outer}}")), "error no-such-field"),
        (format_pipeline("[{inner: 1}]", &format_step("{{iteration}}")), "error out-of-scope"),
    ] {
        assert_nested_diagnostic(&outer, &[Operation(&inner)], expected);
    }
}

#[test]
fn guard_does_not_apply_to_a_root_that_shadows_its_own() {
    let items = "[{deep: true, depth: 2}, {deep: false}]";
    let guarded_stage = format_phases(&[&format_pipeline(items, &add_field(NESTED_STAGE, "when: item.deep"))]);
    let reader = format_step("{{item.depth}}");
    assert_nested_diagnostic(&guarded_stage, &[Operation(&format_loop(&reader))], "");
    assert_nested_diagnostic(&guarded_stage, &[Operation(&format_pipeline(items, &reader))], "warning no-such-field");

    let when = "when: outputs.a.flag";
    let guarded_phase = format_phases(&[&format_agent("a", "p"), &add_field(NESTED_PHASE, when)]);
    let (optional, reader) = (add_field(&format_agent("b", "p"), when), format_agent("c", "{{outputs.b.text}}"));
    for (reader, expected) in [(add_field(&reader, when), ""), (reader, "warning maybe-absent: skipped")] {
        let inner = format_phases(&[&format_agent("a", "p"), &optional, &reader]);
        assert_nested_diagnostic(&guarded_phase, &[Phases(&inner)], expected);
    }
}

#[test]
fn constant_result_of_a_conditional_stage_is_not_certain_to_occur() {
    let stages = format!("{}, {}", add_field(NESTED_STAGE, "when: args.go"), format_step("{{input.k}}"));
    let outer =
        format!("argsSchema: «go: {{type: boolean}}»\n{}", format_phases(&[&format_pipeline("[{k: a}]", &stages)]));
    let inner = format_phases(&["{id: a, type: approval, message: m}"]) + "result: item.k";
    assert_nested_diagnostic(&outer, &[Phases(&inner)], "warning maybe-absent");
}

#[test]
fn keys_and_ids_are_checked_at_each_level() {
    let each_of_item = format_pipeline("{select: item}", &format_step("p"));
    for (items, expected) in [("[[a, b], [a]]", ""), ("[[a], [b, b]]", "error bad-item-key: items 0 and 1")] {
        let outer = format_phases(&[&format_pipeline(items, NESTED_STAGE)]);
        assert_nested_diagnostic(&outer, &[Operation(&each_of_item)], expected);
    }
    let outer = format_phases(&[&format_pipeline("[1]", NESTED_STAGE)]);
    let colliding = add_field(&format_pipeline("[{k: a}, {k: a.verify}]", &format_writer("w", "{{item.k}}")), "key: k");
    assert_nested_diagnostic(&outer, &[Operation(&colliding)], "error repeated-id: `w.a.verify`");
}

#[test]
fn ownership_is_compared_between_items_at_any_depth() {
    let outer = format_phases(&[&format_pipeline("[a, b]", NESTED_STAGE)]);
    let format_parallel = |first, second| {
        format!("{{id: both, type: parallel, agents: [{}, {}]}}", format_writer("x", first), format_writer("y", second))
    };
    let (per_item, overlap) = (format_writer("w", "{{item}}/**"), "warning overlapping-ownership");
    for (inner, expected) in [
        (format_loop(&per_item), ""),
        (format_loop(&format_writer("w", "src/**")), overlap),
        (format_pipeline("[c, d]", &per_item), overlap),
        (format_parallel("{{item}}/x/**", "{{item}}/y/**"), ""),
        (format_parallel("{{item}}/**", "{{item}}/y/**"), "warning overlapping-ownership: `x` and `y`"),
    ] {
        assert_nested_diagnostic(&outer, &[Operation(&inner)], expected);
    }
    let escaping = format_phases(&[&format_pipeline("[a, '..']", NESTED_STAGE)]);
    assert_nested_diagnostic(&escaping, &[Operation(&format_loop(&per_item))], "error bad-glob: for item");
}

#[test]
fn nested_writers_are_ordered_and_their_outputs_differ_between_items() {
    let format_writer_phase = |id, glob| format!("{{id: {id}, type: agent, agent: {}}}", format_writer("w", glob));
    let writers = format_phases(&[&format_writer_phase("a", "src/**"), &format_writer_phase("b", "src/**")]);
    assert_nested_diagnostic(&format_phases(&[NESTED_PHASE]), &[Phases(&format!("{DATAFLOW}{writers}"))], "");

    let inner = format_phases(&[&format_agent("a", "p"), &format_writer_phase("b", "{{outputs.a.text}}/**")]);
    assert_nested_diagnostic(&format_phases(&[&format_pipeline("[1, 2]", NESTED_STAGE)]), &[Phases(&inner)], "");
}

#[test]
fn summary_shows_nested_edges_and_renders_the_innermost_item() {
    let outer = format_phases(&[&add_field(&format_pipeline("[{k: api}]", NESTED_STAGE), "key: k")]);
    let repeat = format_loop(&format_step("{{item.k}} {{input}}"));
    let each = add_field(&format_pipeline("[{k: inner}]", &format_step("{{item.k}}")), "key: k");
    let phases = format_phases(&[&repeat, &each, &format_agent("z", "{{input.k}} {{outputs}}")]);
    let (plan, diagnostics) = check_nested(&outer, &[Phases(&format!("{DATAFLOW}{phases}result: outputs.z"))]);
    assert_eq!(diagnostics, []);

    let summary = plan.unwrap().summarize();
    let nested = &summary.phases[0].steps[0];
    assert_eq!((nested.kind, nested.schedule), (StepKind::Phases, Some(Schedule::Dataflow)));
    assert_eq!(nested.result.as_deref(), Some("outputs.z"));
    let edges: Vec<_> = nested.edges.iter().map(|edge| (edge.from, edge.to, edge.kind)).collect();
    assert_eq!(edges, [(0, 2, Edge::Data), (1, 2, Edge::Data)]);
    let get_prompt = |index: usize, key: &str| nested.steps[index].steps[0].per_item[key].prompt.as_deref();
    assert_eq!(get_prompt(0, "api"), Some(r#""api" {{input}}"#));
    assert_eq!(get_prompt(1, "inner"), Some(r#""inner""#));
    assert_eq!(get_prompt(2, "api"), Some(r#""api" {{outputs}}"#));
}
