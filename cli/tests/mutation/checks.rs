//! What happens to the files that checks write, and to a candidate whose check fails because of its environment.

use dw_test_support::{Action, TestEnvironment, Value, json};

use crate::support::*;

/// One writer with one repair, which owns `a` and `lock`.
fn create_workflow(checks: Value) -> Value {
    let mut agent = writer("edit", "Edit.", "{a,lock}");
    agent["verification"]["commands"] = checks;
    agent["verification"]["repairs"] = json!(1);
    workflow(json!([phase("edit", agent)]))
}

fn create_project(flow: &Value) -> TestEnvironment {
    let environment = TestEnvironment::new();
    environment.write("lock", "old\n");
    environment.init_repository();
    environment.write("flow.json", flow.to_string());
    environment.agent_runs("Edit.", "echo a > a");
    environment
}

fn count_runs(environment: &TestEnvironment, id: &str) -> usize {
    let events = environment.last_run().events();
    events.iter().filter(|event| event["type"] == "command.started" && event["callId"] == id).count()
}

#[test]
fn what_a_check_writes_reaches_the_next_check_but_not_the_verifier_or_the_commit() {
    let build = "echo built > report; echo x >> README.md; rm lock; git init -q fixture";
    let environment = create_project(&create_workflow(json!([["sh", "-c", build], ["grep", "built", "report"]])));
    environment.model.on("Judge it.", [Action::shell("echo \"<$(git status --porcelain)>\"")]);

    environment.dw(RUN).succeeds();

    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "a": "a\n" }), json!(2)));
    let status = environment.model.tool_output("Judge it.");
    assert!(status.contains("<?? a>"), "{status}");
    assert_eq!(count_runs(&environment, "edit/edit.check.1"), 1);
}

#[test]
fn an_owned_file_that_a_check_or_the_setup_refreshes_is_checked_again_and_committed() {
    let refresh = json!([["sh", "-c", "test ! -e a || echo new > lock"]]);
    let mut in_setup = create_workflow(json!([["true"]]));
    in_setup["runtime"] = json!({ "setup": refresh });
    for flow in [create_workflow(refresh), in_setup] {
        let environment = create_project(&flow);

        environment.dw(RUN).succeeds();
        environment.resume(&[]).succeeds();

        assert_eq!(environment.integrated(), json!({ "a": "a\n", "lock": "new\n" }));
        assert_eq!((count_runs(&environment, "edit/edit.check.1"), environment.calls_used()), (2, json!(2)));
        assert!(environment.model.requests_for("Judge it.")[0].prompt.contains(r#"["a","lock"]"#));
    }
}

#[test]
fn a_file_that_changes_on_every_check_is_committed_as_the_second_check_found_it() {
    let environment = create_project(&create_workflow(json!([["sh", "-c", "echo more >> lock"]])));

    environment.dw(RUN).succeeds();
    environment.resume(&["--rerun", "edit/edit.check.1"]).succeeds();

    assert_eq!(environment.integrated(), json!({ "a": "a\n", "lock": "old\nmore\n" }));
}

#[test]
fn a_refreshed_file_that_fails_the_second_check_is_not_committed() {
    let mut flow = create_workflow(json!([["sh", "-c", "grep old lock && echo broken > lock"]]));
    flow["phases"][0]["agent"]["verification"]["repairs"] = json!(0);
    let environment = create_project(&flow);

    environment.dw(RUN).fails().assert_output_contains("exited with 1");

    assert_eq!((environment.integrated(), environment.calls_used()), (json!({}), json!(1)));
}

#[test]
fn a_fault_of_the_environment_uses_no_repair_and_a_resume_checks_the_candidate_again() {
    let listen =
        json!(["node", "-e", "const s = require('net').createServer().listen(0, '127.0.0.1', () => s.close())"]);
    let cases = [
        (listen.clone(), "networkAccess: true}", json!({ "run": listen, "networkAccess": true })),
        (json!({ "run": ["true"], "env": ["UNSET_TOKEN"] }), "UNSET_TOKEN", json!(["true"])),
        (json!(["no-such-program"]), "no-such-program", json!(["true"])),
    ];
    for (check, cause, corrected) in cases {
        let environment = create_project(&create_workflow(json!([check])));

        environment.dw(RUN).fails().assert_output_contains(cause).assert_output_contains("no repair was used");
        environment.resume(&[]).fails().assert_output_contains(cause);
        assert_eq!(environment.calls_used(), 1, "{cause}");

        environment.write("flow.json", create_workflow(json!([corrected])).to_string());
        environment.resume(&[]).succeeds();
        assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "a": "a\n" }), json!(2)));
    }
}

#[test]
fn the_setup_and_a_check_get_a_variable_that_the_worker_does_not() {
    let require_token = json!({ "run": ["sh", "-c", "test \"$NPM_TOKEN\" = token-value"], "env": ["NPM_TOKEN"] });
    let mut flow = create_workflow(json!([require_token]));
    flow["runtime"] = json!({ "setup": [require_token] });
    let environment = create_project(&flow);
    environment.agent_runs("Edit.", "echo \"<$NPM_TOKEN>\" > a");

    environment
        .run(environment.command(env!("CARGO_BIN_EXE_codex-dw"), RUN).env("NPM_TOKEN", "token-value"))
        .succeeds();

    assert_eq!(environment.integrated(), json!({ "a": "<>\n" }));
}

#[test]
fn a_check_whose_output_exceeds_the_limit_is_repaired() {
    let check = json!([["sh", "-c", "grep -q quiet a || head -c 17000000 /dev/zero"]]);
    let environment = create_project(&create_workflow(check));
    environment.agent_runs("16 MiB", "echo quiet > a");

    environment.dw(RUN).succeeds();

    assert_eq!((environment.integrated(), environment.calls_used()), (json!({ "a": "quiet\n" }), json!(3)));
}
