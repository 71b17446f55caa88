//! The files and the model that a run sees while the user keeps working.

use dw_test_support::{Action, Gate, TestEnvironment, Value, json, wait_until};

use crate::{TRANSPORTS, workflow};

/// An agent that the test holds, then a command and an agent that both print `note` and the state of Git.
fn create_project() -> (TestEnvironment, Gate) {
    let (environment, gate) = (TestEnvironment::new(), Gate::new());
    workflow(
        &environment,
        r#"
result: outputs.print.stdout
phases:
  - {id: wait, type: agent, agent: {id: a, prompt: "Wait.", outputSchema: $TEXT}}
  - {id: print, type: command, after: [wait], command: {id: c, run: [sh, -c, "cat note; git status --short || true"]}}
  - {id: read, type: agent, after: [print], agent: {id: a, prompt: "Read.", outputSchema: $TEXT}}"#,
    );
    environment.write("note", "first\n");
    environment.model.once("Wait.", Action::answer().after(&gate));
    environment.model.on("Read.", [Action::shell("cat note")]);
    (environment, gate)
}

fn run_during_change(environment: &TestEnvironment, gate: &Gate, flags: &[&str], change: impl FnOnce()) -> Value {
    let running = environment.start_dw([&["run", "w.yaml", "--json"], flags].concat());
    gate.wait_for(1);
    change();
    gate.open();
    running.finish().succeeds().json()
}

#[test]
fn readers_keep_the_starting_files_after_the_user_switches_branch() {
    for transport in TRANSPORTS {
        let (environment, gate) = create_project();
        environment.init_repository();
        environment.write("note", "uncommitted\n");
        environment.write("untracked", "");
        let summary = run_during_change(&environment, &gate, &["--transport", transport], || {
            environment.git(["switch", "-qc", "other"]);
            environment.write("note", "other branch\n");
            environment.commit("Other");
        });
        assert_eq!(summary["result"], "uncommitted\n M note\n?? untracked\n");
        assert!(environment.model.tool_output("Read.").contains("uncommitted"));
        assert_eq!([&summary["checkoutChanged"], &summary["inFlightDuringChange"]], [&json!(true), &json!(["wait/a"])]);
        environment.dw(["status"]).assert_output_contains("In flight during the change: `wait/a`");
        environment.dw(["report"]).assert_output_contains("In flight during the change");
        assert_eq!(environment.git(["worktree", "list", "--porcelain"]).matches("worktree ").count(), 1);
    }
}

#[test]
fn readers_keep_the_starting_files_outside_git() {
    let (environment, gate) = create_project();
    let summary = run_during_change(&environment, &gate, &[], || drop(environment.write("note", "second\n")));
    assert!(summary["result"].as_str().unwrap().starts_with("first\n"), "{summary}");
    assert!(environment.model.tool_output("Read.").contains("first"));
    assert_eq!(summary["checkoutChanged"], true);
}

#[test]
fn a_snapshot_writes_nothing_to_the_repository_and_an_ignored_or_touched_file_is_no_change() {
    let (environment, gate) = create_project();
    environment.write(".gitignore", "log\n");
    environment.init_repository();
    environment.write("untracked", "new contents");
    let list_git_files =
        || environment.run(&mut environment.command("sh", ["-c", "cksum $(find .git -type f)"])).stdout;
    let git_files = list_git_files();
    let summary = run_during_change(&environment, &gate, &[], || {
        environment.write("log", "ignored");
        environment.write("note", "first\n");
    });
    assert_eq!(summary.get("checkoutChanged"), None);
    assert!(
        environment.model.requests_for("Read.")[0].body.to_string().contains(environment.project.to_str().unwrap())
    );
    assert_eq!(list_git_files(), git_files);
}

#[test]
fn a_detached_run_sees_the_files_as_they_were_when_the_command_returned() {
    let (environment, gate) = create_project();
    environment.init_repository();
    environment.dw(["run", "w.yaml", "--detach"]).succeeds();
    environment.write("note", "second\n");
    gate.open();
    environment.last_run().wait_for_status("completed");
    assert_eq!(environment.last_run().state()["result"], "first\n");
}

#[test]
fn base_selects_a_commit_whatever_the_checkout_holds() {
    let (environment, gate) = create_project();
    gate.open();
    environment.init_repository();
    environment.write("note", "second\n");
    environment.commit("Second");
    environment.write("note", "uncommitted\n");
    let summary = environment.dw(["run", "w.yaml", "--json", "--base", "HEAD~1"]).succeeds().json();
    assert_eq!((&summary["result"], summary.get("checkoutChanged")), (&json!("first\n"), None));

    let id = environment.last_run().id;
    environment.write("note", "edited again\n");
    environment.model.take_requests();
    assert_eq!(environment.dw(["resume", &id, "--json"]).succeeds().json()["result"], "first\n");
    assert!(environment.model.requests().is_empty());
    environment.dw(["resume", &id, "--base", "HEAD"]).fails().assert_output_contains("stays on its base");
    environment.dw(["run", "w.yaml", "--base", "no-such-ref"]).fails().assert_output_contains("no-such-ref");
    assert_eq!(environment.runs().len(), 1);
}

#[test]
fn the_inherited_model_is_recorded_and_kept_for_the_run_and_its_resumes() {
    for transport in TRANSPORTS {
        let (environment, gate) = create_project();
        environment.configure_codex("model = \"first-model\"");
        let flags = ["--transport", transport];
        run_during_change(&environment, &gate, &flags, || environment.configure_codex("model = \"second-model\""));
        let run = environment.last_run();
        environment.dw(["resume", &run.id, "--rerun", "wait"]).succeeds();
        let models: Vec<_> = environment.model.requests().iter().map(|request| request.model.clone()).collect();
        assert_eq!(models, ["first-model"; 4]);
        assert_eq!(["wait/a", "read/a"].map(|id| run.state()["calls"][id]["model"].take()), ["first-model"; 2]);
    }
}

#[test]
fn ignored_instructions_are_those_of_the_start() {
    let (environment, gate) = create_project();
    environment.write(".gitignore", "AGENTS.override.md\n");
    environment.init_repository();
    environment.write("AGENTS.override.md", "First instructions.");
    run_during_change(&environment, &gate, &[], || {
        drop(environment.write("AGENTS.override.md", "Later instructions."))
    });
    let instructions = environment.model.requests_for("Read.")[0].body.to_string();
    assert!(instructions.contains("First instructions.") && !instructions.contains("Later instructions."));
}

#[test]
fn an_inherited_model_that_never_answered_can_be_corrected() {
    let environment = TestEnvironment::new();
    crate::draft_then_edit(&environment);
    environment.configure_codex("model = \"misspelt\"");
    environment.model.add_rule(|request| (request.model == "misspelt").then(|| Action::http(400)));
    environment.dw(["run", "w.yaml"]).fails();
    environment.configure_codex("model = \"corrected\"");
    environment.dw(["resume", &environment.last_run().id]).succeeds();
    assert_eq!(environment.last_run().state()["inheritedModel"], "corrected");
}

#[test]
fn a_command_that_overlaps_a_change_runs_again_unless_it_needs_an_ignored_file() {
    for (path, expected, in_flight) in [("note", "first", Value::Null), (".env", "ignored", json!(["p/c"]))] {
        let environment = TestEnvironment::new();
        let signal = environment.root.join("signal");
        let script = format!("until test -e {}; do sleep 0.0625; done; cat {path}", signal.display());
        workflow(
            &environment,
            &format!("phases: [{{id: p, type: command, command: {{id: c, run: [sh, -c, '{script}']}}}}]"),
        );
        environment.write(".gitignore", ".env\n");
        environment.write(".env", "ignored");
        environment.write("note", "first");
        environment.init_repository();
        let running = environment.start_dw(["run", "w.yaml", "--json"]);
        wait_until("the command runs", || {
            environment.processes().iter().any(|it| it.command.starts_with("sh -c until"))
        });
        environment.write("note", "second");
        environment.write(signal, "");
        let summary = running.finish().succeeds().json();
        assert_eq!([&summary["result"]["stdout"], &summary["inFlightDuringChange"]], [&json!(expected), &in_flight]);
    }
}
