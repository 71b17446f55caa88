//! Commits that come off the integration branch, and how they get back on.

use dw_test_support::{Action, Gate, Signal, TestEnvironment, Value, json};

use crate::support::*;

/// Two writers side by side, of which `checked` has a command, and then a third that sees both.
fn flow(checked: usize, command: &str) -> Value {
    let mut both = json!([writer("a", "Write a.", "a"), writer("b", "Write b.", "b")]);
    both[checked]["verification"]["commands"] = json!([[command]]);
    let last = phase("more", writer("more", "Add more.", "a"));
    let mut flow = workflow(json!([{ "id": "edit", "type": "parallel", "agents": both }, last]));
    flow["runtime"] = json!({ "concurrency": 1 });
    flow
}

fn finished(checked: usize) -> TestEnvironment {
    let environment = project(&flow(checked, "true"));
    for (text, script) in [("Write a.", "echo a >> a"), ("Write b.", "echo b >> b"), ("Add more.", "cat b >> a")] {
        environment.agent_runs(text, script);
    }
    environment.dw(RUN).succeeds();
    environment
}

fn expect_everything(environment: &TestEnvironment, calls: u32) {
    assert_eq!(
        (environment.integrated(), environment.calls_used()),
        (json!({ "a": "a\nb\n", "b": "b\n" }), json!(calls))
    );
}

fn collect_garbage(environment: &TestEnvironment) {
    environment.git(["reflog", "expire", "--expire=now", "--all"]);
    environment.git(["gc", "-q", "--prune=now"]);
}

#[test]
fn a_rejection_withdraws_the_commit_even_if_the_judging_was_interrupted() {
    let (environment, gate) = (finished(0), Gate::new());
    environment.model.once("Judge it.", Action::answer().after(&gate));
    let running = environment.start_dw(["resume", &environment.last_run().id, "--rerun", "edit/a.verify"]);
    gate.wait_for(1);
    running.signal(Signal::INT);
    running.finish().fails().assert_output_contains("stopped");
    gate.open();

    environment.model.once("Judge it.", rejection("on second thoughts"));
    environment.resume(&[]).fails().assert_output_contains("second thoughts");
    assert_eq!(environment.integrated(), json!({ "b": "b\n" }));
}

#[test]
fn a_withdrawal_that_a_locked_ref_prevented_is_made_by_the_next_resume() {
    let (environment, gate) = (finished(0), Gate::new());
    environment.model.once("Judge it.", rejection("on second thoughts").after(&gate));
    let running = environment.start_dw(["resume", &environment.last_run().id, "--rerun", "edit/a.verify"]);
    gate.wait_for(1);
    let lock = environment.write(format!(".git/refs/heads/{}.lock", environment.branch()), "");
    gate.open();
    running.finish().fails().assert_output_contains("integration.lock");
    std::fs::remove_file(lock).unwrap();

    environment.model.once("Judge it.", rejection("no better"));
    environment.resume(&[]).fails().assert_output_contains("no better");
    assert_eq!(environment.integrated(), json!({ "b": "b\n" }));
}

#[test]
fn a_plan_counts_on_the_commits_that_will_go_back_on() {
    let environment = finished(0);
    let mut gated = flow(0, "pwd");
    gated["phases"].as_array_mut().unwrap().insert(1, json!({ "id": "go", "type": "approval", "message": "Go on?" }));
    gated["phases"].as_array_mut().unwrap().push(phase("look", reader("look", "Look.")));
    environment.write("flow.json", gated.to_string());
    environment.resume(&[]).pauses();
    assert_eq!(environment.integrated(), json!({ "a": "a\n", "b": "b\n" }));
    environment.dw(["approve", &environment.last_run().id, "go"]).succeeds();

    let plan = environment.dw(["plan", "--resume", &environment.last_run().id, "--json"]).succeeds().json();
    assert_eq!(plan["resume"]["run"], json!({ "look/look": "it has not run yet" }));
    assert_eq!(plan["resume"]["undecided"], json!([]));
    assert_eq!(environment.integrated(), json!({ "a": "a\n", "b": "b\n" }));
    environment.resume(&[]).succeeds();
    expect_everything(&environment, 8);
}

#[test]
fn a_writer_whose_commit_is_gone_runs_again() {
    let environment = finished(0);
    environment.write("flow.json", flow(0, "false").to_string());
    environment.resume(&[]).fails();
    environment.dw(["clean", "--force", &environment.last_run().id]).succeeds();
    collect_garbage(&environment);

    environment.write("flow.json", flow(0, "true").to_string());
    environment.resume(&[]).succeeds().assert_output_contains("more/more runs again");
    expect_everything(&environment, 8);
}

#[test]
fn a_change_is_judged_again_from_its_copy_on_the_branch() {
    let environment = finished(1);
    environment.dw(["clean", &environment.last_run().id]).succeeds();
    collect_garbage(&environment);

    environment.write("flow.json", flow(1, "pwd").to_string());
    environment.resume(&[]).succeeds().assert_output_excludes("edit/b runs again");
    expect_everything(&environment, 7);
}

#[test]
fn a_renamed_writer_goes_before_the_one_that_undid_its_change() {
    let flow = |id: &str| {
        let (plan, act) = (writer(id, "Plan.", "*"), writer("act", "Carry it out.", "*"));
        workflow(json!([phase("plan", plan), phase("act", act)]))
    };
    let environment = project(&flow("old"));
    environment.agent_runs("Plan.", "echo steps > plan");
    environment.agent_runs("Carry it out.", "mv plan done");
    environment.dw(RUN).succeeds();

    environment.write("flow.json", flow("new").to_string());
    environment.resume(&[]).succeeds();
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "done": "steps\n" }), json!(6)));
}
