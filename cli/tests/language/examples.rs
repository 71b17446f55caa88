//! The examples, run through the real Codex CLI.

use dw_test_support::{Action, Outcome, TestEnvironment};
use serde_json::json;

use crate::shipped;

fn run(environment: &TestEnvironment, example: &str, flags: &[&str]) -> Outcome {
    let path = shipped(&format!("examples/{example}.workflow.yaml"));
    environment.dw(["run", "--json", path.to_str().unwrap()].iter().chain(flags))
}

fn integrated(environment: &TestEnvironment, path: &str) -> String {
    environment.git(["show", &format!("codex-dw/{}/integration:{path}", environment.last_run().id)])
}

#[test]
fn review_needs_no_arguments_and_passes_findings_on() {
    let environment = TestEnvironment::new();
    let finding = json!({"severity": "high", "file": "login.rs", "line": 3, "summary": "No rate limit"});
    let report = json!({"verdict": "fix-first", "summary": "One defect", "actions": ["Limit logins"]});
    environment.model.on("for security.", [Action::reply(json!({"findings": [finding]}))]);
    environment.model.on("No rate limit", [Action::reply(report.clone())]);
    let outcome = run(&environment, "review", &[]).succeeds().json();
    assert_eq!((&outcome["result"], &outcome["calls"]["total"]), (&report, &json!(4)));
}

#[test]
fn audit_survives_a_failed_check_and_resume_retries_only_that_one() {
    let environment = TestEnvironment::new();
    let issues = ["overflow", "race", "leak"].map(|claim| json!({"file": "a.rs", "line": 1, "claim": claim}));
    environment.model.on("Audit the code", [Action::reply(json!({ "issues": issues }))]);
    environment.model.add_rule(|request| {
        (request.has_prompt_containing("disprove") && request.has_prompt_containing(r#""race""#))
            .then(|| Action::http(400))
    });
    run(&environment, "audit", &[]).succeeds();
    let outcomes = || [0, 1, 2].map(|index| environment.last_run().state()["outputs"]["verify"][index]["ok"].clone());
    assert_eq!(outcomes(), [true, false, true]);
    assert!(environment.model.requests_for("Claims:")[0].prompt.contains(r#""ok":false"#));

    environment.model.reset();
    let before = environment.model.requests_for("disprove").len();
    environment.dw(["resume", &environment.last_run().id]).succeeds();
    assert_eq!((outcomes(), environment.model.requests_for("disprove").len() - before), ([true; 3].map(Into::into), 1));
}

const GREP_TEST: [&str; 3] =
    ["--allow-mutation", "--arg", "test=grep -q 42 src/answer || { echo wrong-$(cat src/answer); false; }"];

#[test]
fn fix_until_green_repairs_a_failed_test_and_then_a_rejection() {
    let environment = TestEnvironment::new();
    environment.write("src/answer", "0\n");
    environment.init_repository();
    environment.model.on("wrong-0", [Action::shell("echo 41 > src/answer")]);
    environment.model.on("wrong-41", [Action::shell("echo '42 hack' > src/answer")]);
    environment.model.on("Remove the hack", [Action::shell("echo 42 > src/answer")]);
    environment.model.on("The tests now pass", [Action::reply(json!({"accepted": true, "reason": "Sound"}))]);
    environment
        .model
        .once("The tests now pass", Action::reply(json!({"accepted": false, "reason": "Remove the hack"})));
    run(&environment, "fix-until-green", &GREP_TEST).succeeds();
    assert_eq!((integrated(&environment, "src/answer"), environment.read("src/answer")), ("42".into(), "0\n".into()));
    assert_eq!(environment.model.requests_for("The tests now pass").len(), 2);
}

#[test]
fn fix_until_green_costs_nothing_if_the_tests_pass() {
    let environment = TestEnvironment::new();
    environment.write("src/answer", "42\n");
    environment.init_repository();
    run(&environment, "fix-until-green", &GREP_TEST).succeeds();
    assert_eq!(environment.model.requests().len(), 0);
}

#[test]
fn gated_migration_writes_nothing_until_it_is_approved() {
    let environment = TestEnvironment::new();
    environment.init_repository();
    environment.model.on("Plan how", [Action::reply(json!({"steps": ["Rename to .mjs"], "risks": []}))]);
    for package in ["api", "web"] {
        let edit = Action::shell(format!("mkdir -p {package} && echo esm > {package}/index.mjs"));
        environment.model.on(&format!("Apply the approved steps to \"{package}\""), [edit]);
    }
    environment.model.on("Accept the change only", [Action::reply(json!({"accepted": true, "reason": "Done"}))]);
    let flags = ["--allow-mutation", "--arg", "goal=use ES modules", "--arg", r#"packages=["api", "web"]"#];
    run(&environment, "gated-migration", &flags).pauses().assert_output_contains("Rename to .mjs");
    let id = environment.last_run().id;
    environment.dw(["resume", &id]).pauses();
    assert_eq!(environment.model.requests().len(), 1);

    environment.dw(["approve", &id, "gate"]).succeeds();
    environment.dw(["resume", &id]).succeeds();
    assert_eq!(["api/index.mjs", "web/index.mjs"].map(|path| integrated(&environment, path)), ["esm"; 2]);
    assert_eq!(environment.model.requests_for("Plan how").len(), 1);
}
