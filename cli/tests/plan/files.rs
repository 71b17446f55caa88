use crate::{AREAS, REVIEW, environment};

#[test]
fn a_plan_file_runs_what_was_reviewed_from_anywhere() {
    let environment = environment();
    environment
        .dw(["plan", "review.yaml", AREAS, "--profile", "medium", "--out", "plan.json"])
        .succeeds()
        .assert_output_contains("critical path");
    let plan = environment.path("plan.json");
    environment
        .run(environment.command("codex-dw", ["run", "--plan", plan.to_str().unwrap()]).current_dir(&environment.home))
        .succeeds();
    let state = environment.last_run().state();
    assert_eq!(
        (&state["profile"], &state["workingDirectory"]),
        (&"medium".into(), &environment.project.to_str().into())
    );
    assert_eq!(environment.model.requests_for("Read web.").len(), 1);
}

#[test]
fn any_difference_is_refused_by_name() {
    let environment = environment();
    environment.dw(["plan", "review.yaml", AREAS, "--out", "plan.json"]).succeeds();
    let run = |flags: &[&str]| environment.dw(["run", "--plan", "plan.json"].iter().chain(flags)).fails();
    run(&[r#"--arg=areas=["api"]"#]).assert_output_contains("args.areas changed");
    run(&["--profile", "large"]).assert_output_contains("limits.maxAgents changed from 25 to 100");
    run(&["--transport", "exec"]).assert_output_contains("transport changed");
    run(&["--cwd", environment.home.to_str().unwrap()]).assert_output_contains("workingDirectory changed");

    environment.write("review.yaml", REVIEW.replace("Be brief.", "Be thorough."));
    run(&[]).assert_output_contains("phases.survey.steps.look.prompt changed").assert_output_contains("Be thorough.");
    environment.write("review.yaml", REVIEW);
    environment.write("plan.json", environment.read("plan.json").replace("\"network\": true", "\"network\": false"));
    run(&[]).assert_output_contains("phases.read.steps.one.network changed from false to true");
    assert!(environment.runs().is_empty() && environment.model.requests().is_empty());
}

#[test]
fn a_plan_file_grants_no_authority() {
    let environment = environment();
    environment.dw(["plan", "fix.yaml", "--allow-mutation", "--out", "fix.json"]).succeeds();
    environment.dw(["run", "--plan", "fix.json"]).fails().assert_output_contains("--allow-mutation");
    environment.dw(["plan", "review.yaml", AREAS, "--profile", "fleet", "--out", "fleet.json"]).succeeds();
    environment.dw(["run", "--plan", "fleet.json", "--dry-run"]).fails().assert_output_contains("--profile fleet");
    environment.dw(["run", "--plan", "fleet.json", "--dry-run", "--profile", "fleet"]).succeeds();
}

#[test]
fn only_a_plan_file_is_taken_for_one_and_no_workflow_is_overwritten() {
    let environment = environment();
    environment.dw(["run", "--plan", "review.yaml"]).fails().assert_output_contains("is not a plan");
    environment.write("later.json", r#"{"version": 2}"#);
    environment.dw(["run", "--plan", "later.json"]).fails().assert_output_contains("version 2");
    environment.dw(["plan", "review.yaml", "--out", "plan.json"]).fails().assert_output_contains("`areas` is required");
    environment
        .dw(["plan", "review.yaml", AREAS, "--out", "./review.yaml"])
        .fails()
        .assert_output_contains("overwrite");
    assert!(!environment.path("plan.json").exists() && environment.read("review.yaml") == REVIEW);
}
