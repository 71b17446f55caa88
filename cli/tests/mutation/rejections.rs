use dw_test_support::json;

use crate::support::*;

#[test]
fn a_rejection_gives_its_reason_and_a_resume_starts_again_knowing_it() {
    let environment = project(&workflow(json!([phase("edit", writer("edit", "Edit.", "src/**"))])));
    environment.agent_runs("Edit.", "mkdir -p src; echo one >> src/a; touch src/out");
    environment.model.once("Judge it.", rejection("it has no test"));
    environment
        .dw(RUN)
        .fails()
        .assert_output_contains("failed: edit/edit: the verifier")
        .assert_output_contains("it has no test");
    assert_eq!(environment.integrated(), json!({}));
    assert!(environment.model.requests()[0].prompt.contains(r#"["src/**"]"#));
    let judged = &environment.model.requests_for("Judge it.")[0].prompt;
    assert!(judged.contains("Edit.") && judged.contains(r#"["src/a"]"#), "{judged}");
    assert!(judged.contains("will not be committed") && judged.contains(r#"["src/out"]"#), "{judged}");

    let id = environment.last_run().id;
    environment.dw(["prune", "--keep", "0"]).succeeds().assert_output_contains("not integrated");
    assert_eq!(environment.dw(["clean", &id]).succeeds().json()["preservedWorktrees"].as_array().unwrap().len(), 1);

    environment.resume(&[]).succeeds();
    assert!(!environment.model.requests_for("it has no test").is_empty());
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "src/a": "one\n" }), json!(4)));
    environment.dw(["prune", "--keep", "0"]).succeeds().assert_output_contains("removed 1");
    assert_eq!(environment.git(["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_change_outside_ownership_is_named_and_never_judged() {
    let environment = project(&workflow(json!([phase("edit", writer("edit", "Edit.", "src/**"))])));
    environment.agent_runs("Edit.", "mkdir src; mv README.md src");
    environment.dw(RUN).fails().assert_output_contains("`README.md`").assert_output_contains("`src/**`");
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({}), json!(1)));

    environment.agent_runs("`README.md`, outside its ownership", "mkdir src; test -e README.md && touch src/a");
    environment.resume(&[]).succeeds();
    assert_eq!(environment.integrated(), json!({ "src/a": "" }));
}

#[test]
fn a_change_outside_ownership_or_one_that_cannot_be_committed_is_repaired_from_the_workers_edits() {
    let cases = [
        ("sed -i.bak s/^/new/ src/a; mv src/a.bak .", "`a.bak`, outside", "rm a.bak"),
        ("sed -i.bak s/^/new/ src/a; rm src/a.bak; git init -q src/inner", "nested repository", "rm -r src/inner"),
    ];
    for (script, reason, repair) in cases {
        let mut agent = writer("edit", "Edit.", "src/**");
        agent["verification"]["repairs"] = json!(1);
        let environment = project(&workflow(json!([phase("edit", agent)])));
        environment.write("src/a", "-old\n");
        environment.git(["add", "src"]);
        environment.git(["commit", "-m", "Add a file"]);
        environment.agent_runs("Edit.", script);
        environment.agent_runs(reason, &format!("{repair} && echo repaired >> src/a"));

        environment.dw(RUN).succeeds();

        let expected = json!({ "src/a": "new-old\nrepaired\n" });
        assert_eq!((environment.integrated(), environment.calls_used()), (expected, json!(3)), "{reason}");
    }
}

#[test]
fn a_failed_command_and_a_rejection_are_both_repaired() {
    for transport in TRANSPORTS {
        let mut agent = writer("edit", "Edit.", "a");
        agent["verification"]["commands"] = json!([["sh", "-c", "cat out/deps; touch out/built; grep two a"]]);
        agent["verification"]["repairs"] = json!(2);
        let mut flow = workflow(json!([phase("edit", agent)]));
        flow["runtime"] = json!({ "setup": [["sh", "-c", "mkdir out && echo installed > out/deps"]] });
        let environment = project(&flow);
        environment.agent_runs("Edit.", "echo one >> a");
        environment.agent_runs("exited with 1\ninstalled", "echo two >> a");
        environment.model.add_rule(|request| {
            (request.prompt.contains("add a third") && request.step > 0)
                .then(|| dw_test_support::Action::reply(json!({ "summary": "last" })))
        });
        environment.agent_runs("add a third", "echo three >> a");
        environment.model.once("Judge it.", rejection("add a third"));
        environment
            .dw([&RUN[..], &["--transport", transport]].concat())
            .succeeds()
            .assert_output_contains("last")
            .assert_output_contains("edit/edit.repair.1 rejected: ")
            .assert_output_contains("edit/edit.repair.2 changed 1 path\n")
            .assert_output_contains("integrating edit/edit\n");
        environment.resume(&[]).succeeds().assert_output_contains("last");

        assert_eq!(environment.integrated(), json!({ "a": "one\ntwo\nthree\n" }));
        let calls = environment.dw(["inspect"]).json()["calls"].take();
        let calls: Vec<_> =
            calls.as_object().unwrap().iter().map(|(id, call)| format!("{id} {}", call["status"])).collect();
        let expected = [
            r#"edit/edit "completed""#,
            r#"edit/edit.repair.1 "completed""#,
            r#"edit/edit.repair.1.verify "failed""#,
            r#"edit/edit.repair.2 "completed""#,
            r#"edit/edit.repair.2.verify "completed""#,
        ];
        assert_eq!((calls, environment.calls_used()), (expected.map(String::from).into(), json!(5)));
    }
}

#[test]
fn neither_the_setup_nor_a_read_only_stage_may_change_the_base() {
    let tamper = json!(["sh", "-c", "echo x >> README.md"]);
    let edit = || writer("edit", "Edit.", "**");
    let mut in_setup = workflow(json!([phase("edit", edit())]));
    in_setup["runtime"] = json!({ "setup": [tamper] });
    let in_stage = workflow(json!([pipeline("edit", json!([{ "id": "format", "run": tamper }, edit()]))]));
    for (flow, cause) in [(in_setup, "runtime.setup"), (in_stage, "edit/format.a")] {
        let environment = project(&flow);
        environment.dw(RUN).fails().assert_output_contains(cause).assert_output_contains("`README.md`");
        assert_eq!((environment.integrated(), environment.calls_used()), (json!({}), json!(0)));
        environment.expect_untouched();
    }
}

#[test]
fn an_overlap_keeps_both_changes_and_is_not_paid_for_again() {
    let environment =
        project(&workflow(json!([pipeline("edit", json!([writer("edit", "Edit {{item.name | text}}.", "**")]))])));
    environment.agent_runs("Edit a.", "echo a > shared");
    environment.agent_runs("Edit b.", "echo b > shared");
    environment
        .dw(RUN)
        .fails()
        .assert_output_contains("edit/edit.b: the change overlaps that of `edit/edit.a` in `shared`");
    environment.resume(&[]).fails().assert_output_contains("overlaps that of `edit/edit.a`");
    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "shared": "a\n" }), json!(4)));

    let (id, state) = (environment.last_run().id, environment.last_run().state());
    let kept = state["calls"]["edit/edit.b"]["branch"].as_str().unwrap();
    environment.dw(["clean", &id]).succeeds();
    assert_eq!(environment.git(["show", &format!("{kept}:shared")]), "b");
    assert_eq!(environment.dw(["clean", &id, "--force"]).succeeds().json()["deletedBranches"], json!([kept]));
}
