//! Command steps.

use dw_test_support::{Signal, TestEnvironment, codex_binary, wait_until};
use serde_json::json;

use crate::{TRANSPORTS, edit, workflow};

#[test]
fn a_substituted_value_stays_one_argument_and_costs_no_call() {
    for transport in TRANSPORTS {
        let environment = TestEnvironment::new();
        workflow(
            &environment,
            r#"phases: [{id: p, type: command, command: {id: c, run: [printf, "[%s]", "-{{args.text}}-"]}}]"#,
        );
        let text = "a \"b\" $(touch x) `y`\n../'z'";
        let args = json!({"text": text}).to_string();
        let printed = environment
            .dw(["run", "w.yaml", "--transport", transport, "--json", "--args-json", &args])
            .succeeds()
            .json();
        assert_eq!(
            printed["result"],
            json!({"ok": true, "exitCode": 0, "stdout": format!("[-{text}-]"), "stderr": ""})
        );
        assert_eq!(environment.last_run().state()["agentCallsUsed"], 0);
    }
}

#[test]
fn a_non_zero_exit_fails_the_run_unless_that_is_allowed() {
    let environment = TestEnvironment::new();
    workflow(&environment, "phases: [{id: p, type: command, command: {id: c, run: [cat, missing]}}]");
    environment
        .dw(["run", "w.yaml"])
        .fails()
        .assert_output_contains("p/c")
        .assert_output_contains("exited with 1")
        .assert_output_contains("missing");
    edit(&environment, "missing]", "missing], allowFailure: true");
    assert_eq!(environment.dw(["run", "w.yaml", "--json"]).succeeds().json()["result"]["ok"], false);
}

#[test]
fn a_command_that_outlives_its_deadline_is_ended() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        "runtime: {timeout: 1s}\nphases: [{id: p, type: command, command: {id: c, run: [sleep, '600']}}]",
    );
    environment.dw(["run", "w.yaml"]).fails().assert_output_contains("p/c").assert_output_contains("timed out");
    environment.assert_no_processes();
}

#[test]
fn a_command_is_run_again_if_codex_dies_under_it() {
    let environment = TestEnvironment::new();
    let script = format!("test -e {}/go || sleep 600", environment.root.display());
    workflow(&environment, &format!("phases: [{{id: p, type: command, command: {{id: c, run: [sh, -c, {script}]}}}}]"));
    let running = environment.start_dw(["run", "w.yaml"]);
    wait_until("it runs", || environment.processes().iter().any(|process| process.command.starts_with("sleep 600")));
    environment.write("../go", "");
    let is_server =
        |command: &str| command.starts_with(codex_binary().to_str().unwrap()) && command.contains(" app-server ");
    environment
        .processes()
        .iter()
        .filter(|process| is_server(&process.command))
        .for_each(|codex| codex.signal(Signal::KILL));
    running.finish().succeeds();
    environment.assert_no_processes();
}

#[test]
fn the_summary_counts_a_failed_item_that_made_no_call() {
    let environment = TestEnvironment::new();
    let stages = "stages: [{id: c, run: [test, '{{item}}', '=', a]}]";
    workflow(
        &environment,
        &format!("phases: [{{id: p, type: pipeline, items: [a, b, c], onError: continue, {stages}}}]"),
    );
    environment.dw(["run", "w.yaml"]).succeeds().assert_output_contains("partial: 2 failed");
    let id = environment.last_run().id;
    assert_eq!(environment.dw(["resume", &id, "--json"]).succeeds().json()["toleratedFailures"], 2);
}
