//! No ignored file that a worker writes can affect its checks, its verifier or a later stage.

use dw_test_support::{Action, TestEnvironment, Value, json};

use crate::support::*;

fn create_checked_workflow(glob: &str, check: &str) -> Value {
    let mut agent = writer("edit", "Edit.", glob);
    agent["verification"]["commands"] = json!([["sh", "-c", check]]);
    workflow(json!([phase("edit", agent)]))
}

/// A repository that ignores its installed `node_modules`.
fn create_node_project(flow: &Value) -> TestEnvironment {
    let environment = TestEnvironment::new();
    environment.write(".gitignore", "node_modules\nout\n");
    environment.write("package.json", "{}");
    environment.init_repository();
    environment.write("node_modules/library/index.js", "original\n");
    environment.write("flow.json", flow.to_string());
    environment
}

#[test]
fn a_script_that_the_workers_gitignore_hides_does_not_pass_the_check() {
    let environment = project(&create_checked_workflow("**", "sh test.sh"));
    environment.agent_runs(
        "Edit.",
        "mkdir tools; echo '*' > tools/.gitignore; echo true > tools/helper.sh; echo '. ./tools/helper.sh' > test.sh",
    );

    environment.dw(RUN).fails().assert_output_contains("rejected").assert_output_contains("tools/helper.sh");

    assert_eq!((environment.integrated(), environment.calls_used()), (json!({}), json!(1)));
}

#[test]
fn a_patched_dependency_does_not_pass_the_check() {
    let environment =
        create_node_project(&create_checked_workflow("a", "! grep original node_modules/library/index.js"));
    environment.agent_runs("Edit.", "echo patched > node_modules/library/index.js && echo a > a");

    environment.dw(RUN).fails().assert_output_contains("exited with 1\noriginal");

    assert_eq!(environment.integrated(), json!({}));
    assert_eq!(environment.read("node_modules/library/index.js"), "original\n");
}

#[test]
fn a_dependency_that_setup_installed_is_installed_again_for_the_check() {
    for script in ["echo patched > out/library", "echo patched > out/library; echo a > a"] {
        let mut flow = create_checked_workflow("a", "! grep original out/library");
        flow["runtime"] = json!({ "setup": [["sh", "-c", "mkdir out && echo original > out/library"]] });
        let environment = project(&flow);
        environment.agent_runs("Edit.", script);

        environment.dw(RUN).fails().assert_output_contains("exited with 1\noriginal");
    }
}

#[test]
fn setup_is_not_repeated_for_a_worker_that_wrote_nothing() {
    let mut flow = create_checked_workflow("a", "test -d out");
    flow["runtime"] = json!({ "setup": [["mkdir", "out"]] });
    let environment = project(&flow);

    environment.dw(RUN).succeeds();

    let events = environment.last_run().events();
    let is_setup = |event: &&Value| event["type"] == "command.started" && event["callId"] == "edit/edit.setup.1";
    assert_eq!(events.iter().filter(is_setup).count(), 1);
}

#[test]
fn output_that_a_new_rule_ignores_is_neither_committed_nor_checked() {
    let check = r#"test ! -e dist && test ! -e empty && test ! -e "$TMPDIR/note" && test -e node_modules/library"#;
    let environment = create_node_project(&create_checked_workflow(".gitignore", check));
    environment.agent_runs("Edit.", r#"echo dist/ >> .gitignore; mkdir dist empty; touch dist/a.js "$TMPDIR/note""#);

    environment.dw(RUN).succeeds();

    assert_eq!(environment.integrated(), json!({ ".gitignore": "node_modules\nout\ndist/\n" }));
    let prompt = &environment.model.requests_for("Judge it.")[0].prompt;
    assert!(prompt.contains(r#""dist""#) && !prompt.contains("node_modules"), "{prompt}");
}

#[test]
fn deleting_an_ignore_rule_does_not_commit_what_it_ignored() {
    let environment = project(&create_checked_workflow("**", "test ! -e out"));
    environment.agent_runs("Edit.", "echo secret > out; echo other > .gitignore");

    environment.dw(RUN).succeeds();

    assert_eq!(environment.integrated(), json!({ ".gitignore": "other\n" }));
}

#[test]
fn a_later_stage_does_not_see_the_workers_ignored_files() {
    let list = json!({ "id": "list", "run": ["sh", "-c", "ls out; test ! -e out/worker"] });
    let mut flow = workflow(json!([pipeline("edit", json!([writer("edit", "Edit.", "a"), list]))]));
    flow["phases"][0]["items"] = json!([{ "name": "a" }]);
    flow["runtime"] = json!({ "setup": [["sh", "-c", "mkdir -p out && touch out/setup"]] });
    let environment = project(&flow);
    environment.agent_runs("Edit.", "touch a out/worker");

    environment.dw(RUN).succeeds();

    assert_eq!(environment.last_run().state()["commands"]["edit/list.a"]["output"]["stdout"], "setup\n");
}

#[test]
fn a_setup_that_fails_on_the_candidate_is_repaired() {
    let mut flow = create_checked_workflow("manifest", "test -d out");
    flow["phases"][0]["agent"]["verification"]["repairs"] = json!(1);
    flow["runtime"] = json!({ "setup": [["sh", "-c", "! grep -s broken manifest && mkdir out"]] });
    let environment = project(&flow);
    environment.agent_runs("Edit.", "echo broken > manifest");
    environment.agent_runs("exited with 1\nbroken", "grep -q broken manifest && echo valid > manifest");

    environment.dw(RUN).succeeds();

    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "manifest": "valid\n" }), json!(3)));
}

#[test]
fn a_resume_does_not_check_a_candidate_with_the_workers_ignored_files() {
    let mut flow = create_checked_workflow("a", "true");
    flow["phases"][0]["agent"]["verification"]["commands"] = json!([["no-such-program"]]);
    let environment = project(&flow);
    environment.agent_runs("Edit.", "touch a out");
    environment.dw(RUN).fails();

    environment.write("flow.json", create_checked_workflow("a", "test -e a && test ! -e out").to_string());
    environment.model.on("Judge it.", [Action::shell("ls")]);
    environment.resume(&[]).succeeds();

    let prompt = &environment.model.requests_for("Judge it.")[0].prompt;
    assert!(prompt.contains(r#"["out"]"#), "{prompt}");
    assert_eq!(environment.calls_used(), 2);
}
