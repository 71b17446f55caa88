//! What one call sends, and what is made of its answer.

use dw_test_support::{Action, TestEnvironment};
use serde_json::json;

use crate::{TRANSPORTS, asked, draft_then_edit, workflow};

#[test]
fn a_bad_answer_gets_one_correction_on_its_thread_and_usage_counts_once() {
    for transport in TRANSPORTS {
        let environment = TestEnvironment::new();
        draft_then_edit(&environment);
        environment.model.once("Write it.", Action::reply(json!({"text": 7})));
        environment.dw(["run", "w.yaml", "--transport", transport]).succeeds().assert_output_contains("tokens: 360");

        let requests = environment.model.requests();
        assert_eq!(requests[0].thread, requests[1].thread);
        assert!(requests[1].prompt.contains("text") && requests[1].schema.is_some(), "{}", requests[1].prompt);
        let state = environment.last_run().state();
        let call = &state["calls"]["draft/write"];
        assert_eq!((&call["attempts"], &call["usage"]["inputTokens"]), (&json!(2), &json!(200)));
        assert_eq!(state["agentCallsUsed"], 2);
    }
}

#[test]
fn a_second_bad_answer_fails_the_run_and_names_it_and_the_call() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    environment.model.add_rule(|_| Some(Action::text("```json\n{\"text\": \"fenced\"}\n```")));
    let outcome = environment
        .dw(["run", "w.yaml"])
        .fails()
        .assert_output_contains("draft/write")
        .assert_output_contains("not JSON")
        .assert_output_contains(&environment.last_run().id);
    assert_eq!((outcome.stdout.as_str(), environment.model.requests().len()), ("", 2));
    assert_eq!(environment.last_run().state()["status"], "failed");
}

#[test]
fn a_bare_object_schema_is_stated_in_the_prompt_instead_of_being_sent() {
    for transport in TRANSPORTS {
        let environment = TestEnvironment::new();
        workflow(
            &environment,
            "phases: [{id: p, type: agent, agent: {id: a, prompt: Go., outputSchema: {type: object}}}]",
        );
        environment.model.on("Go.", [Action::text(r#"{"z": 1.10, "a": 12345678901234567890123}"#)]);
        let outcome = environment.dw(["run", "w.yaml", "--transport", transport]).succeeds();

        assert!(
            outcome.stdout.ends_with("{\n  \"z\": 1.10,\n  \"a\": 12345678901234567890123\n}\n"),
            "{}",
            outcome.stdout
        );
        let request = &environment.model.requests()[0];
        assert!(request.schema.is_none() && request.prompt.ends_with(r#"{"type":"object"}"#), "{}", request.prompt);
        environment
            .dw(["inspect"])
            .succeeds()
            .assert_output_contains("\"z\": 1.10")
            .assert_output_contains("12345678901234567890123");
    }
}

#[test]
fn input_reaches_the_model_unless_the_prompt_places_it() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        r#"
phases:
  - {id: given, type: agent, agent: {id: a, prompt: "Use it.", input: {colour: teal}, outputSchema: $TEXT}}
  - id: each
    type: pipeline
    items: [{name: kiwi, size: 3}]
    stages:
      - {id: part, prompt: "Part {{item.name | text}}.", outputSchema: $TEXT}
      - {id: whole, prompt: "Whole {{input}}.", outputSchema: $TEXT}"#,
    );
    environment.dw(["run", "w.yaml"]).succeeds();
    assert_eq!(asked(&environment, "Use it.\n\nInput (JSON):\n{\"colour\":\"teal\"}"), 1);
    assert_eq!(asked(&environment, "Part kiwi.\n\nInput (JSON):\n{\"name\":\"kiwi\",\"size\":3}"), 1);
    assert!(environment.model.requests_for("Whole")[0].prompt.ends_with(r#"Whole {"text":"ok"}."#));
}

#[test]
fn a_models_text_cannot_drive_the_terminal() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    let hostile = "\u{1b}[2J\u{9b}31m\u{202e}";
    environment.model.on("Polish", [Action::reply(json!({"text": hostile}))]);
    for outcome in [environment.dw(["run", "w.yaml"]), environment.dw(["inspect"]), environment.dw(["events"])] {
        outcome
            .succeeds()
            .assert_output_excludes("\u{1b}")
            .assert_output_excludes("\u{9b}")
            .assert_output_excludes("\u{202e}");
    }
    assert_eq!(environment.dw(["inspect"]).json()["result"]["text"], hostile);
}

#[test]
fn an_agent_cannot_start_a_run_or_answer_a_gate() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    for args in [&["run", "w.yaml"][..], &["resume", "x"], &["__execute", "x"], &["approve", "x", "y"]] {
        environment
            .run(environment.command("codex-dw", args).env("CODEX_DW_ACTIVE", "1"))
            .fails()
            .assert_output_contains("CODEX_DW_ACTIVE");
    }
    environment.run(environment.command("codex-dw", ["validate", "w.yaml"]).env("CODEX_DW_ACTIVE", "1")).succeeds();
    assert!(environment.runs().is_empty());
}
