//! Commands with `mode: mutating`.

use dw_test_support::{TestEnvironment, Value, json};

use crate::support::*;

fn create_command(script: &str, glob: &str) -> Value {
    json!({ "id": "run", "run": ["sh", "-c", script], "mode": "mutating", "ownership": [glob] })
}

fn create_workflow(command: &Value) -> Value {
    workflow(json!([{ "id": "format", "type": "command", "command": command }]))
}

fn count_runs(environment: &TestEnvironment) -> usize {
    let events = environment.last_run().events();
    events.iter().filter(|event| event["type"] == "command.started" && event["callId"] == "format/run").count()
}

#[test]
fn the_change_is_integrated_reused_and_replaced_without_a_call() {
    let mut command = create_command("cat > a; echo done", "a");
    command["stdin"] = json!("one");
    let environment = project(&create_workflow(&command));
    let expected = json!({ "ok": true, "exitCode": 0, "stdout": "done\n", "stderr": "" });

    let summary = environment.dw([&RUN[..], &["--json"]].concat()).succeeds().json();
    assert_eq!((&summary["result"], &summary["calls"]["total"]), (&expected, &json!(0)));
    assert_eq!(environment.integrated(), json!({ "a": "one" }));

    let id = environment.last_run().id;
    let preview = |flags: &[&str]| environment.dw([&["plan", "--resume", &id], flags].concat()).succeeds();
    preview(&[]).assert_output_excludes("format/run: ");
    assert_eq!(environment.resume(&["--json"]).succeeds().json()["result"], expected);
    assert_eq!(count_runs(&environment), 1);

    preview(&["--rerun", "format"]).assert_output_contains("format/run: --rerun names it");
    environment.resume(&["--rerun", "format"]).succeeds();
    assert_eq!(count_runs(&environment), 2);

    command["stdin"] = json!("two");
    environment.write("flow.json", create_workflow(&command).to_string());
    environment.resume(&[]).succeeds();
    assert_eq!(environment.integrated(), json!({ "a": "two" }));
    assert_eq!(environment.git(["rev-list", "--count", &environment.branch()]), "2");
    assert!(environment.model.requests().is_empty());
    environment.expect_untouched();
}

#[test]
fn a_change_outside_ownership_or_of_a_failed_command_is_not_integrated() {
    for (script, cause) in [("touch a b", "outside its ownership"), ("touch a; exit 3", "exited with 3")] {
        let environment = project(&create_workflow(&create_command(script, "a")));

        environment.dw(RUN).fails().assert_output_contains(cause);
        assert_eq!(environment.integrated(), json!({}));
        assert_eq!(environment.last_run().state()["commands"]["format/run"]["status"], "failed");

        environment.write("flow.json", create_workflow(&create_command("touch a", "a")).to_string());
        environment.resume(&[]).succeeds();
        assert_eq!(environment.integrated(), json!({ "a": "" }));
    }
}

#[test]
fn allow_failure_keeps_the_change_of_a_command_that_exits_with_an_error() {
    let mut command = create_command("touch a; exit 3", "a");
    command["allowFailure"] = json!(true);
    let environment = project(&create_workflow(&command));

    let result = environment.dw([&RUN[..], &["--json"]].concat()).succeeds().json()["result"].take();

    assert_eq!((&result["ok"], &result["exitCode"]), (&json!(false), &json!(3)));
    assert_eq!(environment.integrated(), json!({ "a": "" }));
}

#[test]
fn a_corrected_check_and_a_verifier_judge_the_stored_change() {
    let mut command = create_command("touch a", "a");
    command["verification"] = json!({ "commands": [["false"]] });
    let environment = project(&create_workflow(&command));
    environment.dw(RUN).fails().assert_output_contains("exited with 1");

    command["verification"] = writer("", "", "")["verification"].take();
    command["verification"]["commands"] = json!([["test", "-e", "a"]]);
    environment.write("flow.json", create_workflow(&command).to_string());
    environment.resume(&[]).succeeds();
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "a": "" }), json!(1)));
    assert!(environment.model.requests_for("Judge it.")[0].prompt.contains("touch a"));
    assert_eq!(environment.last_run().state()["commands"]["format/run"]["status"], "completed");

    environment.model.once("Judge it.", rejection("it is empty"));
    environment.resume(&["--rerun", "format/run.verify"]).fails().assert_output_contains("it is empty");
    assert_eq!((environment.integrated(), count_runs(&environment)), (json!({}), 1));
}

#[test]
fn a_verifier_that_is_added_later_judges_the_stored_change() {
    let mut command = create_command("touch a", "a");
    let environment = project(&create_workflow(&command));
    environment.dw(RUN).succeeds();

    command["verification"] = writer("", "", "")["verification"].take();
    environment.write("flow.json", create_workflow(&command).to_string());
    environment.model.once("Judge it.", rejection("it is empty"));
    environment.resume(&[]).fails().assert_output_contains("it is empty");

    assert_eq!((environment.integrated(), count_runs(&environment)), (json!({}), 1));
}

#[test]
fn it_runs_in_the_runs_working_directory() {
    let environment = TestEnvironment::new();
    environment.write("package/file", "");
    environment.init_repository();
    environment.write("package/flow.json", create_workflow(&create_command("touch a", "package/a")).to_string());

    let mut command = environment.command(env!("CARGO_BIN_EXE_codex-dw"), RUN);
    environment.run(command.current_dir(environment.path("package"))).succeeds();

    assert_eq!(environment.integrated(), json!({ "package/a": "" }));
}

#[test]
fn a_stage_changes_the_files_of_the_writer_before_it() {
    let format = create_command("echo formatted >> {{item.name}}", "{{item.name}}");
    let stages = json!([writer("edit", "Edit {{item.name | text}}.", "{{item.name}}"), format]);
    let environment = project(&workflow(json!([pipeline("edit", stages)])));
    environment.agent_runs("Edit a.", "echo a > a");
    environment.agent_runs("Edit b.", "echo b > b");

    environment.dw(RUN).succeeds();
    environment.resume(&[]).succeeds();

    let expected = json!({ "a": "a\nformatted\n", "b": "b\nformatted\n" });
    assert_eq!((environment.integrated(), environment.calls_used()), (expected, json!(4)));
}

#[test]
fn a_dry_run_changes_nothing() {
    let environment = project(&create_workflow(&create_command("touch a", "a")));

    let summary = environment.dw(["run", "flow.json", "--dry-run", "--json"]).succeeds().json();

    assert_eq!((&summary["result"]["ok"], &summary["calls"]["total"]), (&json!(true), &json!(0)));
    assert_eq!(environment.git(["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    environment.expect_untouched();
}
