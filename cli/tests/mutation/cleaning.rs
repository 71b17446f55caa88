use dw_test_support::{TestEnvironment, json};

use crate::support::*;

fn edit() -> TestEnvironment {
    let environment = project(&workflow(json!([phase("edit", writer("edit", "Edit.", "a"))])));
    environment.agent_runs("Edit.", "echo one >> a");
    environment
}

#[test]
fn a_run_outlives_the_linked_worktree_that_it_was_started_in() {
    let environment = edit();
    environment.commit("Add the workflow");
    environment.git(["worktree", "add", "-q", "../linked"]);
    environment.dw([&RUN[..], &["--cwd", "../linked"]].concat()).succeeds();
    environment.git(["worktree", "remove", "../linked"]);

    environment.dw(["diff"]).succeeds().assert_output_contains("+one");
    environment.dw(["prune", "--keep", "0"]).succeeds().assert_output_contains("removed 1");
    assert_eq!(environment.git(["worktree", "list"]).lines().count(), 1);
}

#[test]
fn only_force_removes_worktrees_whose_repository_is_gone() {
    let environment = edit();
    environment.model.once("Judge it.", rejection("no"));
    environment.dw(RUN).fails();
    let run = environment.last_run();
    let worktree = run.state()["calls"]["edit/edit"]["worktreePath"].take();

    std::fs::remove_dir_all(environment.project.join(".git")).unwrap();
    environment
        .dw(["prune", "--keep", "0"])
        .succeeds()
        .assert_output_contains("--force")
        .assert_output_contains("removed 0");
    environment.git(["init", "-q"]);
    environment
        .dw(["prune", "--keep", "0"])
        .succeeds()
        .assert_output_contains("--force")
        .assert_output_contains("removed 0");
    assert_eq!(environment.dw(["clean", &run.id, "--force"]).succeeds().json()["removedWorktrees"], json!([worktree]));
    environment.dw(["prune", "--keep", "0"]).succeeds().assert_output_contains("removed 1");
}

#[test]
fn pruning_says_where_a_runs_recovery_refs_stay() {
    let environment = edit();
    environment.dw(RUN).succeeds();
    environment.agent_runs("Edit.", "echo two >> a");
    environment.resume(&["--rerun", "edit/edit"]).succeeds();

    let refs = format!("refs/codex-dw/{}", environment.last_run().id);

    environment
        .dw(["prune", "--keep", "0"])
        .succeeds()
        .assert_output_contains(&refs)
        .assert_output_contains("removed 1");
    assert_ne!(environment.git(["for-each-ref", &refs]), "");
}
