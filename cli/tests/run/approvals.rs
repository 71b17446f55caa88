use dw_test_support::{Action, TestEnvironment, wait_until};
use serde_json::json;

use crate::watching::on_a_terminal;
use crate::{asked, edit, workflow};

fn gated(environment: &TestEnvironment) {
    workflow(
        environment,
        r#"
phases:
  - {id: draft, type: agent, agent: {id: a, prompt: "Draft.", outputSchema: $TEXT}}
  - {id: ship, type: approval, message: "Ship {{outputs.draft.text}}?"}
  - {id: announce, type: agent, agent: {id: a, prompt: "Announce.", outputSchema: $TEXT}}"#,
    );
}

#[test]
fn only_an_approval_of_the_shown_message_opens_the_gate() {
    let environment = TestEnvironment::new();
    gated(&environment);
    environment
        .dw(["run", "w.yaml"])
        .pauses()
        .assert_output_contains("Ship \"ok\"?")
        .assert_output_contains("codex-dw approve");
    let id = environment.last_run().id;
    assert_eq!(environment.dw(["status", "--json"]).json()["stopReason"], "approval");
    environment.dw(["resume", &id]).pauses();
    environment.dw(["approve", &id, "draft"]).fails().assert_output_contains("waiting at `ship`");
    environment.dw(["approve", &id, "ship"]).succeeds();

    environment.model.on("Draft.", [Action::reply(json!({"text": "something else"}))]);
    environment.dw(["resume", &id, "--rerun", "draft"]).pauses().assert_output_contains("something else");
    assert_eq!(asked(&environment, "Announce."), 0);

    environment.dw(["approve", &id, "ship"]).succeeds();
    environment
        .dw(["status"])
        .assert_output_contains("waiting to be resumed")
        .assert_output_excludes("awaiting approval");
    assert_eq!(environment.dw(["inspect", &id, "ship"]).succeeds().json()["approved"], true);
    environment.dw(["resume", &id]).succeeds();
    assert_eq!(asked(&environment, "Announce."), 1);
    environment.dw(["reject", &id, "ship"]).fails().assert_output_contains("already passed");
}

#[test]
fn a_rejection_fails_a_detached_run_and_holds_on_resume() {
    let environment = TestEnvironment::new();
    gated(&environment);
    environment.dw(["run", "w.yaml", "--detach"]).succeeds();
    environment.dw(["status", "--watch"]).succeeds().assert_output_contains("awaiting approval");
    let id = environment.last_run().id;
    environment.dw(["reject", &id, "ship"]).succeeds();
    assert_eq!(environment.dw(["status", "--json"]).json()["status"], "failed");
    environment
        .dw(["resume", &id])
        .fails()
        .assert_output_contains("rejected")
        .assert_output_contains(&format!("codex-dw approve {id} ship"));
    assert_eq!(asked(&environment, "Announce."), 0);
}

#[test]
fn a_late_answer_leaves_a_completed_run_completed() {
    let environment = TestEnvironment::new();
    gated(&environment);
    environment.dw(["run", "w.yaml"]).pauses();
    let id = environment.last_run().id;
    edit(&environment, "- {id: ship", "# {id: ship");
    environment.dw(["resume", &id]).succeeds();
    environment.dw(["reject", &id, "ship"]).fails().assert_output_contains("already passed");
    environment.dw(["approve", &id, "ship"]).succeeds();
    assert_eq!(environment.dw(["status", "--json"]).json()["status"], "completed");
}

#[test]
fn on_a_terminal_the_gate_asks() {
    for (typed, code, announced) in [("yse\nyes\n", 0, 1), ("no\n", 1, 0), ("\n", 3, 0)] {
        let environment = TestEnvironment::new();
        gated(&environment);
        let mut running = on_a_terminal(&environment, "codex-dw run w.yaml");
        wait_until("it asks", || running.stdout().contains("Approve ship?"));
        running.send(typed);
        running.finish().exits(code);
        assert_eq!(asked(&environment, "Announce."), announced);
    }
}
