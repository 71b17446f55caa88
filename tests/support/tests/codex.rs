//! Checks that the scripted model drives the real Codex CLI, with direct tool calls and in code mode.

use dw_test_support::{Action, CODEX_VERSION, Outcome, TestEnvironment, json};

fn run_codex_exec(environment: &TestEnvironment, model: &str, prompt: &str) -> Outcome {
    let args = ["exec", "--json", "--skip-git-repo-check", "--sandbox", "workspace-write", "--model", model, prompt];
    environment.run(&mut environment.command("codex", args))
}

#[test]
fn the_installed_codex_is_the_pinned_one() {
    let environment = TestEnvironment::new();
    environment.run(&mut environment.command("codex", ["--version"])).succeeds().assert_output_contains(CODEX_VERSION);
}

#[test]
fn scripted_tools_run_directly_and_in_code_mode() {
    for model in ["gpt-5.5", "gpt-6.3-astra"] {
        let environment = TestEnvironment::new();
        let patch = Action::patch("*** Begin Patch\n*** Add File: patched\n+two\n*** End Patch");
        environment
            .model
            .on("Edit", [Action::shell("echo one | tee written"), patch, Action::reply(json!({"done": 1}))]);

        run_codex_exec(&environment, model, "Edit the files").succeeds().assert_output_contains(r#"{\"done\":1}"#);

        assert_eq!(environment.read("written") + &environment.read("patched"), "one\ntwo\n");
        assert!(environment.model.tool_output("Edit").contains("one"));
        assert_eq!(environment.model.requests()[0].model, model);
        environment.assert_no_processes();
    }
}

#[test]
fn a_scripted_fault_is_one_failed_turn() {
    let environment = TestEnvironment::new();
    for fault in [Action::http(500), Action::truncated_stream(), Action::failed_stream("context_length_exceeded")] {
        environment.model.reset();
        environment.model.once("Try", fault);
        run_codex_exec(&environment, "gpt-5.5", "Try").fails().assert_output_contains("turn.failed");
        assert_eq!(environment.model.requests().len(), 1);
    }
}
