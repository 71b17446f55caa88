//! Call bounds, budgets, limits, critical paths and argument defaults.

use dw_ir::Profile;
use dw_planner::Options;
use serde_json::json;

use crate::{assert_diagnostic, assert_diagnostic_with, check_body, create_options, format_agent, format_phases};

const ITEMS: &str = "argsSchema: «all: {type: array, minItems: 1, maxItems: 8}, go: {type: boolean}»\n";
const WRITER: &str = "{id: x, prompt: p, OUT, WRITES}";

#[track_caller]
fn format_call_bounds(phase: &str, options: &Options) -> String {
    let (plan, diagnostics) = check_body(&format!("{ITEMS}{}", format_phases(&[phase])), options);
    plan.unwrap_or_else(|| panic!("{diagnostics:#?}")).calls().to_string()
}

fn format_pipeline(head: &str) -> String {
    format!("{{id: a, type: pipeline, {head}, stages: [{{id: s, prompt: p, OUT}}, {{id: t, prompt: p, OUT}}]}}")
}

#[test]
fn call_bounds_include_items_iterations_verifiers_and_repairs() {
    let (any, given) = (Options::default(), create_options(json!({ "all": [1, 2, 3], "go": false })));
    let repaired = format!("{{id: a, type: agent, agent: {WRITER}}}").replace("WRITES", "mode: mutating, ownership: ['a'], verification: {repairs: 2, prompt: p, outputSchema: «accepted: {type: boolean}»}");
    for (phase, for_any, for_given) in [
        (format_pipeline("items: {select: args.all}"), "2 to 16", "6"),
        (format_pipeline("items: {select: args.all}, onError: continue"), "1 to 16", "3 to 6"),
        (format_pipeline("items: [1, 2], when: args.go"), "0 to 4", "0"),
        (format!("{{id: a, type: loop, maxIterations: 5, until: flag, agent: {WRITER}}}"), "2 to 10", "2 to 10"),
        (repaired, "2 to 6", "2 to 6"),
        ("{id: a, type: command, command: {id: x, run: [make]}}".to_owned(), "0", "0"),
    ] {
        assert_eq!(
            (format_call_bounds(&phase, &any), format_call_bounds(&phase, &given)),
            (for_any.to_owned(), for_given.to_owned()),
            "{phase}"
        );
    }
}

#[test]
fn budget_diagnostic_suggests_a_sufficient_profile() {
    let workflow =
        format!("argsSchema: {{type: array}}\n{}", format_phases(&[&format_pipeline("items: {select: args}")]));
    let items = |count: u32| create_options((0..count).collect());
    assert_diagnostic(&workflow, "warning over-budget: `maxItems`");
    assert_diagnostic_with(&items(12), &workflow, "");
    assert_diagnostic_with(&items(13), &workflow, "error over-budget: 13 items × 2 calls = 26");
    assert_diagnostic_with(&items(13), &workflow, "error over-budget: set `profile: medium`");
    assert_diagnostic_with(&items(51), &workflow, "error over-budget: pass `--profile fleet`");
    assert_diagnostic_with(&items(1001), &workflow, "error over-budget: several runs");
    assert_diagnostic_with(&Options { profile: Some(Profile::Fleet), ..items(1000) }, &workflow, "");
}

#[test]
fn fleet_profile_overrides_only_limits_at_the_large_maximum() {
    let limits = |runtime: &str, profile| {
        let workflow = format!("runtime: {runtime}\n{}", format_phases(&[&format_agent("a", "p")]));
        let limits = check_body(&workflow, &Options { profile, ..Options::default() }).0?.limits();
        Some((limits.concurrency, limits.max_agents))
    };
    let highest = "{profile: large, concurrency: 16, maxAgents: 100}";
    assert_eq!(limits(highest, None), Some((16, 100)));
    assert_eq!(limits(highest, Some(Profile::Fleet)), Some((64, 2000)));
    assert_eq!(limits(highest, Some(Profile::Small)), None);
    assert_eq!(limits("{concurrency: 2, maxAgents: 12}", Some(Profile::Fleet)), Some((2, 12)));
}

#[test]
fn the_critical_path_depends_on_the_schedule() {
    let phases = [format_agent("short", "p"), format_pipeline("items: [1, 2, 3]"), format_agent("last", "{{outputs}}")];
    let body = format_phases(&phases.each_ref().map(String::as_str));
    for (schedule, remaining, peak) in [("sequential", [4, 3, 1], 3), ("dataflow", [2, 3, 1], 4)] {
        let plan = check_body(&format!("runtime: {{schedule: {schedule}}}\n{body}"), &Options::default()).0.unwrap();
        let summary = plan.summarize();
        assert_eq!([0, 1, 2].map(|phase| plan.get_remaining_depth(phase)), remaining);
        assert_eq!(summary.peak_concurrency, peak);
        assert_eq!((summary.critical_path.sequential.calls, summary.critical_path.dataflow.calls), (4, 3));
        assert_eq!(summary.critical_path.dataflow.phases, ["a", "last"]);
    }
}

#[test]
fn defaults_are_applied_at_every_level() {
    let schema = "argsSchema: {type: object, properties: {a: {default: 1}, b: {default: 2}, \
        options: {default: {}, properties: {c: {default: 3}}}, all: {items: {properties: {d: {default: 4}}}}}}\n";
    let plan = check_body(
        &format!("{schema}{}", format_phases(&[&format_agent("a", "p")])),
        &create_options(json!({ "b": null, "all": [{}] })),
    )
    .0;
    assert_eq!(plan.unwrap().args(), Some(&json!({ "b": null, "all": [{ "d": 4 }], "a": 1, "options": { "c": 3 } })));
}

#[test]
fn phases_that_all_read_every_output_make_one_edge_each() {
    let phases: Vec<_> = (0..20).map(|number| format_agent(&format!("p{number}"), "{{outputs}}")).collect();
    let body = format_phases(&phases.iter().map(String::as_str).collect::<Vec<_>>());
    let plan = check_body(&format!("runtime: {{schedule: dataflow}}\n{body}"), &Options::default()).0.unwrap();
    assert_eq!((plan.workflow().body.graph().edge_count(), plan.get_remaining_depth(0)), (19, 20));
}

#[test]
fn mutually_exclusive_conditions_are_not_summed() {
    let schema = "argsSchema: «a: {type: [string, number]}, b: {type: boolean}»\n";
    let bounds = |phases: &[String]| {
        let body = format!("{schema}{}", format_phases(&phases.iter().map(String::as_str).collect::<Vec<_>>()));
        let summary = check_body(&body, &Options::default()).0.unwrap().summarize();
        assert!(Some(summary.critical_path.sequential.calls) <= summary.calls.max);
        summary.calls.to_string()
    };
    // The phases make 1, 2 and 4 calls, so the sum identifies the phases that were counted.
    let guarded = |conditions: &[&str]| {
        let phase = |(number, when): (usize, &&str)| {
            let items: Vec<_> = (0..1 << number).collect();
            format!(
                "{{id: p{number}, type: pipeline, when: {when}, items: {items:?}, stages: [{{id: s, prompt: p, OUT}}]}}"
            )
        };
        bounds(&conditions.iter().enumerate().map(phase).collect::<Vec<_>>())
    };
    let (is_x, is_y) = ("{select: args.a, equals: x}", "{select: args.a, equals: y}");
    let (not_x, not_y) = ("{select: args.a, notEquals: x}", "{select: args.a, notEquals: y}");
    assert_eq!(guarded(&[is_x, is_y]), "0 to 2");
    assert_eq!(guarded(&[is_x, is_y, is_x]), "0 to 5");
    assert_eq!(guarded(&[not_x, is_x]), "0 to 2");
    assert_eq!(guarded(&[is_x, not_y, is_y]), "0 to 4");
    assert_eq!(guarded(&[is_y, is_x, not_y]), "0 to 6");
    assert_eq!(guarded(&[not_x, not_y]), "0 to 3");
    assert_eq!(guarded(&["args.b", "{select: args.b, equals: false}", is_x]), "0 to 6");
    assert_eq!(guarded(&["{select: args.a, equals: 1}", "{select: args.a, equals: 1.0}"]), "0 to 3");

    let stages = |selector: &str| {
        let stage = |level| format!("{{id: {level}, when: {{select: {selector}, equals: {level}}}, prompt: p, OUT}}");
        let items = "[{level: low}, {level: high}]";
        bounds(&[format!("{{id: a, type: pipeline, items: {items}, stages: [{}, {}]}}", stage("low"), stage("high"))])
    };
    assert_eq!(stages("item.level"), "0 to 2");
    assert_eq!(stages("input.level"), "0 to 4", "the first stage's answer may let the second run too");
}
