use dw_test_support::{Action, Gate, Signal, TestEnvironment};
use serde_json::json;

use crate::{asked, draft_then_edit, workflow};

#[test]
fn a_fan_out_that_outgrows_the_budget_pauses_and_a_larger_profile_goes_on() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        r#"
phases:
  - id: find
    type: agent
    agent:
      id: list
      prompt: List.
      outputSchema: {type: object, additionalProperties: false, required: [all], properties: {all: {type: array, items: {type: integer} } } }
  - {id: each, type: pipeline, items: {select: outputs.find.all}, stages: [{id: s, prompt: "Do {{item}}.", outputSchema: $TEXT}]}"#,
    );
    environment.model.on("List.", [Action::reply(json!({"all": (0..26).collect::<Vec<_>>()}))]);
    environment
        .dw(["run", "w.yaml"])
        .pauses()
        .assert_output_contains("--profile medium")
        .assert_output_contains("25 completed");
    let run = environment.last_run();
    assert_eq!((&run.state()["status"], &run.state()["stopReason"]), (&json!("stopped"), &json!("callBudget")));

    environment.dw(["resume", &run.id, "--profile", "medium"]).succeeds().assert_output_contains("27 completed");
    assert_eq!(environment.model.requests().len(), 27);
    environment.dw(["resume", &run.id, "--profile", "small"]).fails().assert_output_contains("27 calls");
}

#[test]
fn no_call_starts_once_the_tokens_are_spent() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    environment.dw(["run", "w.yaml", "--max-tokens", "120"]).pauses().assert_output_contains("--max-tokens 240");
    let id = environment.last_run().id;
    environment.dw(["resume", &id]).pauses();
    assert_eq!(asked(&environment, "Polish"), 0);
    environment.dw(["resume", &id, "--max-tokens", "121"]).succeeds();
}

#[test]
fn a_budget_of_one_call_survives_an_interruption() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        "runtime: {maxAgents: 1}\nphases: [{id: p, type: agent, agent: {id: a, prompt: Go., outputSchema: $TEXT}}]",
    );
    let gate = Gate::new();
    environment.model.once("Go.", Action::answer().after(&gate));
    let running = environment.start_dw(["run", "w.yaml"]);
    gate.wait_for(1);
    running.signal(Signal::INT);
    running.finish().fails().assert_output_contains("stopped");

    let run = environment.last_run();
    assert_eq!(run.state()["calls"]["p/a"]["status"], "stopped");
    environment.dw(["resume", &run.id]).succeeds();
    let requests = environment.model.requests();
    assert_eq!((requests[0].thread == requests[1].thread, &run.state()["agentCallsUsed"]), (true, &json!(1)));
}

#[test]
fn no_more_calls_run_at_once_than_the_limit() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        r#"
runtime: {concurrency: 2}
phases: [{id: p, type: pipeline, items: [1, 2, 3, 4, 5], concurrency: 5, stages: [{id: s, prompt: Go., outputSchema: $TEXT}]}]"#,
    );
    environment.dw(["run", "w.yaml"]).succeeds();
    let changes = environment.last_run().events().into_iter().map(|event| match event["type"].as_str().unwrap() {
        "agent.started" => 1,
        "agent.completed" => -1,
        _ => 0,
    });
    let running = changes.scan(0, |running, change| {
        *running += change;
        Some(*running)
    });
    assert_eq!(running.max(), Some(2));
}
