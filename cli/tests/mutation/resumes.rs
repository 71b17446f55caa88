use dw_test_support::{Action, Gate, Signal, json};

use crate::support::*;

#[test]
fn a_changed_writer_replaces_its_commit_and_only_what_saw_it_runs_again() {
    let flow = |first: &str, later: bool| {
        let both = json!([writer("one", first, "a"), writer("two", "Write b.", "b")]);
        let mut phases = vec![json!({ "id": "edit", "type": "parallel", "agents": both })];
        phases.extend(later.then(|| phase("more", writer("more", "Add more.", "a"))));
        workflow(json!(phases))
    };
    let environment = project(&flow("Write old.", true));
    for (text, script) in
        [("old.", "echo old >> a"), ("new.", "echo new >> a"), ("b.", "echo b >> b"), ("more.", "echo more >> a")]
    {
        environment.agent_runs(text, script);
    }
    environment.dw(RUN).succeeds();
    let old_tip = environment.git(["rev-parse", &environment.branch()]);

    environment.write("flow.json", flow("Write new.", true).to_string());
    environment.resume(&[]).succeeds().assert_output_contains("its checkout changed");
    assert_eq!(
        (environment.integrated(), environment.calls_used()),
        (json!({ "a": "new\nmore\n", "b": "b\n" }), json!(10))
    );
    assert_eq!(environment.git(["rev-list", "--count", &format!("main..{}", environment.branch())]), "3");
    assert!(environment.git(["for-each-ref", "refs/codex-dw"]).contains(&old_tip));

    // The same edit again leaves later phases seeing the same files.
    environment.resume(&["--rerun", "edit/one"]).succeeds();
    assert_eq!(
        (environment.integrated(), environment.calls_used()),
        (json!({ "a": "new\nmore\n", "b": "b\n" }), json!(11))
    );

    environment.write("flow.json", flow("Write new.", false).to_string());
    environment.commit("Drop a phase");
    environment.resume(&[]).succeeds();
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "a": "new\n", "b": "b\n" }), json!(11)));
}

#[test]
fn an_interrupted_worker_starts_from_clean_files() {
    let (environment, gate) = (project(&workflow(json!([phase("edit", writer("edit", "Edit.", "a"))]))), Gate::new());
    let held = Action::answer().after(&gate);
    environment.model.add_rule(move |request| (request.step == 1).then(|| held.clone()));
    environment.agent_runs("Edit.", "echo one >> a");
    let running = environment.start_dw(RUN);
    gate.wait_for(1);
    for server in environment.processes().iter().filter(|process| process.command.contains(" app-server")) {
        server.signal(Signal::KILL);
    }
    gate.wait_for(2);
    running.signal(Signal::INT);
    running.finish().fails().assert_output_contains("stopped");
    gate.open();

    environment.resume(&[]).succeeds();
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "a": "one\n" }), json!(2)));
    let kept = environment.git(["for-each-ref", "--count=1", "--format=%(refname):a", "refs/codex-dw"]);
    assert_eq!(environment.git(["show", &kept]), "one");
}

#[test]
fn a_finished_candidate_outlives_its_verifier_and_its_worktree() {
    let environment = project(&workflow(json!([phase("edit", writer("edit", "Edit.", "a"))])));
    environment.agent_runs("Edit.", "echo one >> a");
    environment.model.times(2, "Judge it.", Action::text("not JSON"));
    environment.dw(RUN).fails().assert_output_contains("edit/edit.verify");
    environment.dw(["clean", "--force", &environment.last_run().id]).succeeds();

    environment.model.reset();
    environment.model.on("Judge it.", [Action::shell("git status --porcelain")]);
    environment.resume(&[]).succeeds();
    assert!(
        environment.model.requests().iter().all(is_verifier)
            && environment.model.tool_output("Judge it.").contains("?? a")
    );
    assert_eq!(environment.integrated(), json!({ "a": "one\n" }));
}

#[test]
fn correcting_a_command_judges_the_last_candidate_again() {
    let flow = |command: &[&str]| {
        let mut edit = writer("edit", "Edit.", "a");
        edit["verification"]["commands"] = json!([command]);
        edit["verification"]["repairs"] = json!(1);
        workflow(json!([phase("edit", edit)]))
    };
    let environment = project(&flow(&["no-such-program"]));
    environment.agent_runs("Edit.", "echo one >> a");
    environment.agent_runs("was rejected", "echo two >> a");
    let resume_with = |command: &[&str]| {
        environment.write("flow.json", flow(command).to_string());
        environment.resume(&[])
    };
    environment.dw(RUN).fails().assert_output_contains("no-such-program");
    assert_eq!(environment.calls_used(), json!(1));

    resume_with(&["grep", "too", "a"]).fails().assert_output_contains("repair.1.check.1");
    assert_eq!(environment.calls_used(), json!(2));

    resume_with(&["grep", "two", "a"]).succeeds();
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "a": "one\ntwo\n" }), json!(3)));

    resume_with(&["grep", "one", "a"]).succeeds();
    environment.resume(&[]).succeeds();
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "a": "one\ntwo\n" }), json!(4)));

    resume_with(&["grep", "three", "a"]).fails().assert_output_contains("three");
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({}), json!(4)));

    resume_with(&["grep", "one", "a"]).succeeds();
    assert_eq!(environment.integrated(), json!({ "a": "one\ntwo\n" }));
}

#[test]
fn the_later_items_come_back_after_an_earlier_one_is_replaced() {
    let environment = project(&workflow(json!([pipeline(
        "edit",
        json!([writer("w", "Edit {{item.name | text}}.", "{{item.name}}")])
    )])));
    environment.agent_runs("Edit a.", "echo old > a");
    environment.agent_runs("Edit b.", "echo kept > b");
    environment.dw(RUN).succeeds();
    environment.model.reset();
    environment.agent_runs("Edit a.", "echo new > a");

    environment.resume(&["--rerun", "edit/w.a"]).succeeds();

    assert_eq!(
        (environment.integrated(), environment.calls_used()),
        (json!({ "a": "new\n", "b": "kept\n" }), json!(6))
    );
    assert_eq!(environment.git(["rev-list", "--count", &format!("main..{}", environment.branch())]), "2");
    assert_eq!(environment.last_run().state()["calls"]["edit/w.b"]["integrated"], true);
}
