use dw_test_support::{Action, Gate, TestEnvironment, json};

use crate::support::*;

fn plan_then_edit() -> TestEnvironment {
    let phases =
        json!([phase("plan", reader("plan", "Plan.")), phase("edit", writer("edit", "Edit {{outputs.plan}}.", "a"))]);
    let environment = project(&workflow(phases));
    environment.agent_runs("Edit", "echo one >> a");
    environment
}

#[test]
fn a_gate_fails_before_any_call_or_run() {
    let environment = plan_then_edit();
    environment.dw(["run", "flow.json"]).fails().assert_output_contains("--allow-mutation");
    environment.write("notes", "");
    environment.dw(RUN).fails().assert_output_contains("not clean").assert_output_contains("`notes`");
    environment.commit("notes");
    environment.git(["switch", "-q", "--detach"]);
    environment.dw([&RUN[..], &["--detach"]].concat()).fails().assert_output_contains("detached");
    assert!(environment.runs().is_empty() && environment.model.requests().is_empty());
}

#[test]
fn a_dry_run_changes_no_repository() {
    let environment = plan_then_edit();
    environment.write("notes", "");
    let listing = || environment.run(&mut environment.command("find", [".git"])).stdout;
    let before = listing();
    environment
        .dw(["run", "flow.json", "--dry-run"])
        .succeeds()
        .assert_output_contains("3 completed")
        .assert_output_excludes("integration");
    assert_eq!(listing(), before);
    environment.dw(["diff"]).succeeds().assert_output_contains("no change");
    environment.dw(["clean", &environment.last_run().id]).succeeds().assert_output_contains("no worktrees");
}

#[test]
fn each_refusal_offers_a_base_that_succeeds() {
    for is_detached in [false, true] {
        let environment = plan_then_edit();
        match is_detached {
            true => drop(environment.git(["switch", "-q", "--detach"])),
            false => drop(environment.write("a", "uncommitted\n")),
        }
        let status = environment.git(["status", "--porcelain", "--branch"]);
        environment.dw(RUN).fails().assert_output_contains("--base HEAD");
        environment.dw([&RUN[..], &["--base", "HEAD"]].concat()).succeeds().assert_output_excludes("checkout:");
        assert_eq!(environment.integrated(), json!({ "a": "one\n" }));
        assert_eq!(environment.git(["status", "--porcelain", "--branch"]), status);
    }
}

#[test]
fn the_base_is_that_of_the_start_and_a_changed_checkout_stops_nothing() {
    let (environment, gate) = (plan_then_edit(), Gate::new());
    environment.model.once("Plan.", Action::answer().after(&gate));
    let running = environment.start_dw([&RUN[..], &["--json"]].concat());
    gate.wait_for(1);
    environment.git(["switch", "-qc", "other"]);
    environment.write("a", "other branch\n");
    environment.commit("Other");
    environment.write("notes.txt", "mine");
    gate.open();
    let summary = running.finish().succeeds().json();
    assert_eq!(
        [&summary["checkoutChanged"], &summary["base"]],
        [&json!(true), &json!(environment.git(["rev-parse", "main"]))]
    );
    assert_eq!(environment.integrated(), json!({ "a": "one\n" }));

    environment.resume(&[]).succeeds().assert_output_contains("stays on its base");
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "a": "one\n" }), json!(3)));
    assert_eq!(environment.read("notes.txt"), "mine");
}

#[test]
fn redirected_output_does_not_make_the_checkout_dirty() {
    let environment = plan_then_edit();
    let script = "codex-dw run flow.json --allow-mutation --json > result.json 2> log.txt";
    environment.run(&mut environment.command("sh", ["-c", script])).succeeds();
    assert!(!environment.read("result.json").contains("checkoutChanged"));
    assert_eq!(environment.integrated(), json!({ "a": "one\n" }));
}

#[test]
fn an_approval_is_asked_again_once_the_writer_before_it_has_made_another_change() {
    let approval = json!({ "id": "ship", "type": "approval", "message": "Ship it?" });
    let environment = project(&workflow(json!([phase("edit", writer("edit", "Edit.", "a")), approval])));
    environment.agent_runs("Edit.", "echo one > a");
    environment.dw(RUN).pauses();
    environment.dw(["approve", &environment.last_run().id, "ship"]).succeeds();
    environment.resume(&["--rerun", "edit"]).succeeds();

    environment.model.reset();
    environment.agent_runs("Edit.", "echo two > a");
    environment.resume(&["--rerun", "edit"]).pauses().assert_output_contains("awaiting approval");
    environment.dw(["approve", &environment.last_run().id, "ship"]).succeeds();
    environment.resume(&[]).succeeds();
    assert_eq!(environment.integrated(), json!({ "a": "two\n" }));
}

#[test]
fn a_moved_or_locked_branch_stops_the_run_until_it_is_put_right() {
    let (environment, gate) = (plan_then_edit(), Gate::new());
    environment.model.once("Judge it.", Action::answer().after(&gate));
    let running = environment.start_dw(RUN);
    gate.wait_for(1);
    let lock = environment.write(format!(".git/refs/heads/{}.lock", environment.branch()), "");
    gate.open();
    running.finish().fails().assert_output_contains("integration.lock");
    std::fs::remove_file(lock).unwrap();
    environment.resume(&[]).succeeds();
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "a": "one\n" }), json!(3)));

    environment.git(["branch", "-f", &environment.branch(), "main"]);
    environment.resume(&[]).fails().assert_output_contains("outside the run");
    assert_eq!(environment.git(["rev-parse", &environment.branch()]), environment.git(["rev-parse", "main"]));
}

#[test]
fn editing_what_a_script_imports_is_not_drift() {
    let environment = project(&json!({}));
    environment.commit("Start");
    let mut options = writer("edit", "", "a");
    options.as_object_mut().unwrap().retain(|key, _| key != "id" && key != "prompt");
    let script = format!(
        r#"import {{ task }} from "./task.ts";
        export const meta = {{ name: "edit", description: "Edit.", argsSchema: {{ type: "object" }} }};
        export const run = (context) => context.agent("edit", task, {options});"#
    );
    environment.write("flow.ts", script);
    environment.write("task.ts", "export const task = 'Write old.';");
    environment.agent_runs("Write new.", "echo new > a");
    environment.dw(["run", "flow.ts", "--allow-mutation"]).succeeds();

    environment.write("task.ts", "export const task = 'Write new.';");
    environment.resume(&[]).succeeds();
    assert_eq!(environment.integrated(), json!({ "a": "new\n" }));
}

#[test]
fn the_files_that_describe_a_run_do_not_make_the_checkout_dirty() {
    let environment = project(&workflow(json!([phase("edit", writer("edit", "Edit.", "a"))])));
    environment.agent_runs("Edit.", "echo a > a");
    environment.write("args.json", "{}");
    environment.dw(["plan", "flow.json", "--args-file", "args.json", "--out", "plan.json"]).succeeds();

    environment.dw(["run", "--plan", "plan.json", "--allow-mutation"]).succeeds();
    environment.resume(&[]).succeeds();
    assert_eq!(environment.integrated(), json!({ "a": "a\n" }));

    environment.dw(RUN).fails().assert_output_contains("plan.json");
    std::fs::remove_file(environment.path("plan.json")).unwrap();
    environment.dw([&RUN[..], &["--args-file", "args.json"]].concat()).succeeds();
}

#[test]
fn a_test_that_would_run_in_two_directories_is_refused() {
    let mut agent = writer("edit", "Edit.", "a");
    agent["verification"]["commands"] = json!([["sh", "test.sh"]]);
    let test = json!({ "id": "test", "type": "command", "command": { "id": "suite", "run": ["sh", "test.sh"] } });
    let environment = project(&workflow(json!([test, phase("edit", agent)])));
    environment.write("test.sh", "");
    environment.write("package/test.sh", "");
    environment.commit("Add the tests");
    let from_package = ["run", "../flow.json", "--allow-mutation", "--cwd", "package"];
    environment.dw(from_package).fails().assert_output_contains("`suite` would run in");
    assert!(environment.runs().is_empty());
    environment.dw(RUN).succeeds();
}

#[test]
fn a_check_that_no_change_could_pass_uses_no_repair() {
    for (script, cause) in [("no-such-tool --all", "no-such-tool"), ("touch /tmp/codex-dw-denied", "$TMPDIR")] {
        let mut agent = writer("edit", "Edit.", "a");
        agent["verification"]["commands"] = json!([["sh", "-c", script]]);
        agent["verification"]["repairs"] = json!(2);
        let environment = project(&workflow(json!([phase("edit", agent)])));
        environment.dw(RUN).fails().assert_output_contains(cause).assert_output_excludes("To go on");
        assert_eq!(environment.calls_used(), 1);
    }
}
