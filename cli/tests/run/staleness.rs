//! Resuming a run after its files have changed.

use dw_test_support::{Action, TestEnvironment, json, wait_until};

use crate::watching::on_a_terminal;
use crate::{asked, draft_then_edit, edit, workflow};

/// Runs a command that prints `note`, then an agent that is told its output.
fn run_command_then_agent(is_repository: bool) -> (TestEnvironment, String) {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        r#"
phases:
  - {id: read, type: command, command: {id: cat, run: [cat, note]}}
  - {id: use, type: agent, agent: {id: a, prompt: "Use {{outputs.read.stdout | text}}.", outputSchema: $TEXT}}"#,
    );
    environment.write("note", "old");
    if is_repository {
        environment.init_repository();
    }
    environment.dw(["run", "w.yaml"]).succeeds();
    let id = environment.last_run().id;
    (environment, id)
}

fn count_command_starts(environment: &TestEnvironment, id: &str) -> usize {
    let events = environment.last_run().events();
    events.iter().filter(|event| event["type"] == "command.started" && event["callId"] == id).count()
}

#[test]
fn nothing_is_spent_until_the_user_chooses_and_a_stale_command_runs_again_either_way() {
    for (is_repository, choice) in [(true, "--refresh"), (true, "--allow-drift"), (false, "--refresh")] {
        let (environment, id) = run_command_then_agent(is_repository);
        environment.dw(["resume", &id]).succeeds();
        assert_eq!(count_command_starts(&environment, "read/cat"), 1);

        environment.write("note", "new");
        let preview = environment.dw(["plan", "--resume", &id, "--json"]).succeeds().json();
        assert_eq!(preview["resume"]["run"], json!({ "read/cat": "`note` changed" }));
        assert_eq!(preview["resume"]["stale"], json!({ "use/a": "`note` changed" }));
        let paused = environment.dw(["resume", &id, "--json"]).pauses();
        assert_eq!(paused.json()["stopReason"], "checkoutChanged");
        paused.assert_output_contains("use/a: `note` changed").assert_output_contains(&format!("resume {id} {choice}"));
        assert_eq!(environment.model.requests().len(), 1);

        environment.dw(["resume", &id, choice]).succeeds();
        assert_eq!([asked(&environment, "Use old."), asked(&environment, "Use new.")], [1, 1]);
    }
}

#[test]
fn a_choice_holds_until_the_files_change_again_and_can_be_revised() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    environment.init_repository();
    environment.dw(["run", "w.yaml"]).succeeds();
    let id = environment.last_run().id;
    edit(&environment, "Polish", "Buff");
    environment.dw(["resume", &id]).succeeds();

    environment.write("README.md", "Changed.");
    environment.dw(["resume", &id, "--allow-drift"]).succeeds();
    environment.dw(["resume", &id]).succeeds();
    assert_eq!(asked(&environment, "Write it."), 1);
    environment.dw(["resume", &id, "--refresh"]).succeeds();
    environment.dw(["resume", &id, "--refresh"]).succeeds();
    assert_eq!(asked(&environment, "Write it."), 2);

    environment.write("README.md", "Changed again.");
    environment.dw(["resume", &id]).pauses();
    environment.dw(["resume", &id, "--rerun", "draft", "--rerun", "edit"]).succeeds();
    assert_eq!(asked(&environment, "Write it."), 3);
}

#[test]
fn allow_drift_on_run_keeps_the_answers_of_every_resume() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    environment.dw(["run", "w.yaml", "--allow-drift"]).succeeds();
    for contents in ["one", "two"] {
        environment.write("note", contents);
        environment.dw(["resume", &environment.last_run().id]).succeeds();
    }
    assert_eq!(environment.model.requests().len(), 2);
}

#[test]
fn reads_limits_staleness_to_the_files_that_it_names_and_to_instructions() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        r#"
phases:
  - id: p
    type: pipeline
    items: [a, "[b]"]
    stages:
      - {id: cat, run: [cat, "{{item}}"], reads: ["{{item}}"]}
      - {id: review, prompt: "Review {{item | text}}.", reads: ["{{item}}"], outputSchema: $TEXT}"#,
    );
    ["a", "[b]", "b"].into_iter().for_each(|path| drop(environment.write(path, "one")));
    environment.init_repository();
    environment.dw(["run", "w.yaml"]).succeeds();
    let id = environment.last_run().id;
    let count_reviews = || [asked(&environment, "Review a."), asked(&environment, "Review [b].")];

    environment.write("b", "two");
    environment.dw(["resume", &id]).succeeds();
    environment.write("[b]", "two");
    environment.dw(["resume", &id]).pauses().assert_output_contains("1 paid result:");
    environment.dw(["resume", &id, "--refresh"]).succeeds();
    assert_eq!(count_reviews(), [1, 2]);

    environment.write("AGENTS.md", "Be brief.");
    environment.dw(["resume", &id]).pauses().assert_output_contains("2 paid results:");
    std::fs::remove_file(environment.path("AGENTS.md")).unwrap();
    environment.dw(["resume", &id]).succeeds();
    assert_eq!(count_reviews(), [1, 2]);
}

#[test]
fn a_command_with_network_access_is_repeated_only_by_choice() {
    let environment = TestEnvironment::new();
    workflow(&environment, "phases: [{id: p, type: command, command: {id: c, run: [cat, note], networkAccess: true}}]");
    environment.write("note", "old");
    environment.dw(["run", "w.yaml"]).succeeds();
    let id = environment.last_run().id;
    environment.write("note", "new");
    environment.dw(["resume", &id]).pauses().assert_output_contains("p/c: `note` changed");
    let resume =
        |choice| environment.dw(["resume", &id, "--json", choice]).succeeds().json()["result"]["stdout"].take();
    assert_eq!([resume("--allow-drift"), resume("--refresh")], ["old", "new"]);
}

#[test]
fn committing_the_same_files_repeats_commands_and_no_call() {
    let (environment, id) = run_command_then_agent(true);
    environment.git(["commit", "-qm", "Empty", "--allow-empty"]);
    environment.dw(["resume", &id]).succeeds();
    assert_eq!((count_command_starts(&environment, "read/cat"), environment.model.requests().len()), (2, 1));
}

#[test]
fn our_own_output_makes_nothing_stale() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    environment.init_repository();
    let script = "codex-dw run w.yaml --json > result.json 2> log.txt && codex-dw report --out run.html";
    environment.run(&mut environment.command("sh", ["-c", script])).succeeds();
    assert!(!environment.read("result.json").contains("checkoutChanged"));
    environment.dw(["resume", &environment.last_run().id]).succeeds();
    assert_eq!(environment.model.requests().len(), 2);
}

#[test]
fn an_interrupted_call_does_not_continue_a_thread_that_read_other_files() {
    let environment = TestEnvironment::new();
    draft_then_edit(&environment);
    let limit = json!({ "type": "usage_limit_reached", "message": "The usage limit has been reached" });
    environment.model.once("Write it.", Action::http_error(429, limit));
    environment.dw(["run", "w.yaml"]).pauses();
    let run = environment.last_run();
    let get_thread = || run.state()["calls"]["draft/write"]["threadId"].take();
    let first_thread = get_thread();
    environment.write("note", "new");
    environment.dw(["resume", &run.id]).succeeds();
    assert!(first_thread.is_string() && get_thread() != first_thread);
}

#[test]
fn a_terminal_asks_what_to_do_with_stale_answers() {
    for (typed, code, call_count) in [("refresh\n", 0, 2), ("keep\n", 0, 1), ("\n", 3, 1)] {
        let (environment, id) = run_command_then_agent(true);
        environment.write("README.md", "Changed.");
        let mut running = on_a_terminal(&environment, &format!("codex-dw resume {id}"));
        wait_until("the prompt is shown", || running.stdout().contains("Type refresh"));
        running.send(typed);
        running.finish().exits(code);
        assert_eq!(asked(&environment, "Use old."), call_count);
    }
}

#[test]
fn a_git_command_runs_again_after_the_index_changes() {
    let environment = TestEnvironment::new();
    workflow(
        &environment,
        "phases: [{id: p, type: command, command: {id: c, run: [git, diff, --cached, --name-only]}}]",
    );
    environment.init_repository();
    environment.write("note", "new");
    assert_eq!(environment.dw(["run", "w.yaml", "--json"]).succeeds().json()["result"]["stdout"], "");
    environment.git(["add", "note"]);
    let resumed = environment.dw(["resume", &environment.last_run().id, "--json"]).succeeds().json();
    assert_eq!(resumed["result"]["stdout"], "note\n");
}

#[test]
fn new_timings_repeat_no_call_unless_the_user_refreshes() {
    let (environment, id) = run_command_then_agent(true);
    let timing = environment.write("../timing", "1 passed in 0.11s");
    edit(&environment, "[cat, note]", &format!("[cat, {}]", json!(timing)));
    environment.dw(["resume", &id]).succeeds();
    environment.write(&timing, "1 passed in 0.22s");
    environment.commit("Commit the workflow");
    environment.dw(["resume", &id]).succeeds();
    environment.write("note", "new");
    environment.dw(["resume", &id, "--allow-drift"]).succeeds();
    assert_eq!((count_command_starts(&environment, "read/cat"), asked(&environment, "passed")), (4, 1));
    environment.write("note", "newer");
    environment.dw(["resume", &id, "--refresh"]).succeeds();
    assert_eq!(asked(&environment, "in 0.22s"), 1);
}

#[test]
fn a_build_sees_the_arguments_file_and_editing_it_makes_nothing_stale() {
    let environment = TestEnvironment::new();
    environment.init_repository();
    workflow(&environment, "phases: [{id: p, type: command, command: {id: c, mode: build, run: [cat, args.json]}}]");
    environment.write("args.json", "{}");
    let summary = environment.dw(["run", "w.yaml", "--json", "--args-file", "args.json"]).succeeds().json();
    assert_eq!(summary["result"]["stdout"], "{}");
    environment.write("args.json", "{ }");
    environment.dw(["resume", &environment.last_run().id]).succeeds();
    assert_eq!(count_command_starts(&environment, "p/c"), 1);
}
