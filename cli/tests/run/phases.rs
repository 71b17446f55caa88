//! How phases are scheduled, skipped and survive failures.

use dw_test_support::{Action, Gate, TestEnvironment};
use serde_json::json;

use crate::{asked, edit, workflow};

#[test]
fn a_loop_feeds_each_round_into_the_next_and_fails_at_its_bound() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        r#"
phases:
  - id: polish
    type: loop
    maxIterations: 3
    until: flag
    agent: {id: round, prompt: "Round {{iteration}} after {{input}}.", input: start, outputSchema: $FLAG}"#,
    );
    environment.model.on("Round 0 after \"start\".", [Action::reply(json!({"flag": false}))]);
    assert_eq!(environment.dw(["run", "w.yaml", "--json"]).succeeds().json()["result"], json!({"flag": true}));
    assert_eq!(asked(&environment, r#"Round 1 after {"flag":false}."#), 1);
    assert_eq!(
        environment.last_run().state()["phases"]["polish"]["calls"],
        json!(["polish/round.0", "polish/round.1"])
    );

    environment.model.on("Round", [Action::reply(json!({"flag": false}))]);
    environment.dw(["run", "w.yaml"]).fails().assert_output_contains("polish").assert_output_contains("3 rounds");
}

const AUDIT: &str = r#"
phases:
  - id: audit
    type: pipeline
    items: [{id: a}, {id: b}, {id: c}, {id: d}]
    key: id
    concurrency: 2
    stages: [{id: read, prompt: "Read {{item.id | text}}.", outputSchema: $TEXT}]
  - {id: report, type: agent, agent: {id: sum, prompt: "Sum {{outputs.audit}}.", outputSchema: $TEXT}}"#;

#[test]
fn a_failed_item_stops_its_lane_and_the_later_phases_only() {
    let environment = TestEnvironment::new();
    workflow(&environment, AUDIT);
    environment.model.on("Read a.", [Action::http(400)]);
    environment.dw(["run", "w.yaml"]).fails().assert_output_contains("audit/read.a");
    assert_eq!((asked(&environment, "Read"), asked(&environment, "Sum")), (4, 0));
    environment.dw(["status"]).succeeds().assert_output_contains("3 completed, 0 running, 1 failed, 4 total");
    assert_eq!(environment.last_run().state()["agentCallsUsed"], 3, "a refused request costs nothing");
}

#[test]
fn on_error_continue_yields_partial_results_and_resume_retries_only_the_failures() {
    let environment = TestEnvironment::new();
    workflow(&environment, AUDIT);
    edit(&environment, "key: id", "key: id\n    onError: continue");
    environment.model.once("Read b.", Action::http(400));
    environment.dw(["run", "w.yaml"]).succeeds().assert_output_contains("1 failed");
    let run = environment.last_run();
    let items = &run.state()["outputs"]["audit"];
    assert_eq!(items[0], json!({"ok": true, "value": {"text": "ok"}, "error": null}));
    assert_eq!((&items[1]["ok"], &items[1]["value"]), (&json!(false), &json!(null)));
    assert!(items[1]["error"].as_str().unwrap().contains("scripted status 400"));

    environment.dw(["resume", &run.id]).succeeds().assert_output_contains("0 failed");
    assert_eq!([asked(&environment, "Read a."), asked(&environment, "Read b."), asked(&environment, "Sum")], [1, 2, 2]);
}

#[test]
fn on_error_continue_never_swallows_a_pause() {
    let environment = TestEnvironment::new();
    workflow(&environment, AUDIT);
    edit(&environment, "key: id", "key: id\n    onError: continue");
    environment.model.on("Read b.", [Action::http_error(429, json!({"type": "usage_limit_reached"}))]);
    environment.dw(["run", "w.yaml"]).pauses();
    assert_eq!(asked(&environment, "Sum"), 0);
}

#[test]
fn a_skipped_phase_is_null_and_a_skipped_stage_passes_its_input_on() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        r#"
phases:
  - {id: probe, type: agent, agent: {id: a, prompt: "Probe.", outputSchema: $FLAG}}
  - {id: fix, type: agent, when: outputs.probe.flag, agent: {id: a, prompt: "Fix.", outputSchema: $TEXT}}
  - id: each
    type: pipeline
    items: [1.0, 2]
    stages:
      - {id: s, when: {select: item, equals: 1}, prompt: "Do {{outputs.fix.text | default: \"none\"}}.", outputSchema: $TEXT}"#,
    );
    environment.model.on("Probe.", [Action::reply(json!({"flag": false}))]);
    assert_eq!(environment.dw(["run", "w.yaml", "--json"]).succeeds().json()["result"], json!([{"text": "ok"}, 2]));
    assert_eq!((asked(&environment, "Fix."), asked(&environment, "Do \"none\".")), (0, 1));
    assert_eq!(environment.last_run().state()["phases"]["fix"]["status"], "skipped");
}

#[test]
fn dataflow_overlaps_independent_phases_and_gives_the_same_result() {
    let environment = TestEnvironment::new();
    let phase =
        |id| format!("  - {{id: {id}, type: agent, agent: {{id: a, prompt: Alone {id}., outputSchema: $TEXT}}}}\n");
    let last = r#"  - {id: all, type: agent, agent: {id: a, prompt: "Join {{outputs}}", outputSchema: $TEXT}}"#;
    workflow(
        &environment,
        &format!("runtime: {{schedule: dataflow}}\nphases:\n{}{last}", ["a", "b", "c", "d"].map(phase).concat()),
    );
    let gate = Gate::new();
    environment.model.on("Alone", [Action::answer().after(&gate)]);
    let running = environment.start_dw(["run", "w.yaml"]);
    gate.wait_for(4);
    gate.open();
    running.finish().succeeds();

    edit(&environment, "dataflow", "sequential");
    environment.dw(["run", "w.yaml"]).succeeds();
    let joins = environment.model.requests_for("Join");
    assert_eq!(joins[0].prompt, joins[1].prompt);
}

#[test]
fn a_free_slot_goes_to_the_longest_remaining_path() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        r#"
runtime: {schedule: dataflow, concurrency: 1}
phases:
  - {id: short, type: agent, agent: {id: a, prompt: "Short.", outputSchema: $TEXT}}
  - {id: first, type: agent, agent: {id: a, prompt: "First.", outputSchema: $TEXT}}
  - {id: second, type: agent, after: [first], agent: {id: a, prompt: "Second.", outputSchema: $TEXT}}
  - {id: third, type: agent, after: [second], agent: {id: a, prompt: "Third.", outputSchema: $TEXT}}"#,
    );
    environment.dw(["run", "w.yaml"]).succeeds();
    let order: Vec<_> =
        environment.model.requests().iter().map(|request| request.prompt.lines().last().unwrap().to_owned()).collect();
    assert_eq!(order, ["First.", "Second.", "Short.", "Third."]);
}
