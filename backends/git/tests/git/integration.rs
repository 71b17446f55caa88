use dw_git::CleanMode;

use crate::fixture::{Project, assert_fatal_error, assert_recoverable_error, run_shell};

const LIST_CHANGED_PATHS: &str = "git diff --name-only main codex-dw/run/integration | xargs";

#[test]
fn changes_become_one_commit_each() {
    let project = Project::new("");
    let mut run = project.start_run();
    run.write_and_integrate("one", run.base, "echo 1 > a").unwrap();
    run.write_and_integrate("nothing", run.base, "true").unwrap();
    run.write_and_integrate("two", run.base, "echo 2 > b").unwrap();
    run.write_and_integrate("later", run.integration.head(), "echo 3 >> a").unwrap();
    assert_eq!(
        project.run_shell(
            "git log --format='%an: %s' main..codex-dw/run/integration; git show codex-dw/run/integration:a"
        ),
        ["later", "two", "one"].map(|call| format!("Codex Dynamic Workflows: codex-dw(run): {call}\n")).concat()
            + "1\n3"
    );
    project.assert_repository_valid();
}

#[test]
fn changes_with_the_same_parent_must_not_overlap() {
    let cases = [
        ("echo 1 >> README.md", "echo 2 >> README.md", "`README.md`"),
        ("echo same > a", "echo same > a", "`a`"),
        ("rm README.md", "chmod +x README.md", "`README.md`"),
        ("echo 1 > a", "mkdir a; echo 2 > a/b", "`a`"),
        ("mkdir a; echo 1 > a/b", "echo 2 > a", "`a/b`"),
    ];
    for (first, second, path) in cases {
        let project = Project::new("");
        let mut run = project.start_run();
        run.write_and_integrate("first", run.base, first).unwrap();
        assert_recoverable_error(
            run.write_and_integrate("second", run.base, second),
            &["overlaps", "`first`", path, "codex-dw/run/tasks/second-"],
        );
        run.workspace.require_integration_branch(&run.integration).unwrap();
    }
}

#[test]
fn a_rerun_writer_replaces_its_commit() {
    let project = Project::new("");
    let mut run = project.start_run();
    run.write_and_integrate("one", run.base, "echo old > a; echo old > gone").unwrap();
    let (reached, unreached) =
        (run.write_change("reached", run.base, "echo x > b"), run.write_change("unreached", run.base, "echo x > c"));
    run.integrate_change(&reached).and_then(|()| run.integrate_change(&unreached)).unwrap();
    run.write_and_integrate("dependent", run.integration.head(), "echo more >> a").unwrap();
    let old_tip = run.integration.head().commit.to_string();

    run.current_calls = ["reached".to_owned()].into();
    run.write_and_integrate("one", run.base, "echo new > a").unwrap();
    assert_eq!(project.run_shell(&format!("{LIST_CHANGED_PATHS}; git show codex-dw/run/integration:a")), "a b\nnew");
    assert!(project.run_shell("git for-each-ref refs/codex-dw/run/recovery/integration").contains(&old_tip));

    // A removed change can be integrated again, even if only its copy under the recovery ref exists.
    project.run_shell(
        r#"for tree in ../worktrees/tasks/*; do git worktree remove -f "$tree"; done
        git for-each-ref --format='delete %(refname)' refs/heads/codex-dw/run/tasks | git update-ref --stdin
        git reflog expire --expire=now --all; git gc -q --prune=now"#,
    );
    assert_eq!(project.run_shell(&format!("git cat-file -e {} || echo gone", unreached.commit().unwrap())), "gone");
    run.integrate_change(&unreached).unwrap();
    assert_eq!(project.run_shell(LIST_CHANGED_PATHS), "a b c");

    run.current_calls.remove("reached");
    let update = run.workspace.prepare_pruning(&run.integration, &run.current_calls).unwrap().unwrap();
    run.workspace.publish_update(&run.integration, &update).unwrap();
    assert_eq!(project.run_shell(LIST_CHANGED_PATHS), "a c");
}

#[test]
fn publishing_an_update_is_idempotent() {
    let project = Project::new("");
    let run = project.start_run();
    let change = run.write_change("one", run.base, "echo 1 > a");
    let update = run.workspace.prepare_integration(&run.integration, &change, &run.current_calls).unwrap();
    assert_eq!(project.run_shell(LIST_CHANGED_PATHS), "");
    run.workspace.publish_update(&run.integration, &update).unwrap();
    run.workspace.publish_update(&run.integration, &update).unwrap();
    assert_eq!(project.run_shell("git rev-list --count main..codex-dw/run/integration"), "1");
}

#[test]
fn a_moved_locked_or_checked_out_branch_is_not_updated() {
    let project = Project::new("");
    let mut run = project.start_run();
    let change = run.write_change("one", run.base, "echo 1 > a");
    let cases = [
        ("git branch -f $B $(git commit-tree -p main -m theirs main:)", "outside the run", "git branch -f $B main"),
        ("git branch -qD $B", "deleted", "git branch $B main"),
        ("touch .git/refs/heads/$B.lock", "integration.lock", "rm .git/refs/heads/$B.lock"),
        ("git switch -q $B", "checked out", "git switch -q main"),
    ];
    for (interference, cause, undo) in cases {
        project.run_shell(&format!("B=codex-dw/run/integration; {interference}"));
        assert_fatal_error(run.integrate_change(&change), &[cause]);
        project.run_shell(&format!("B=codex-dw/run/integration; {undo}"));
    }
    run.integrate_change(&change).unwrap();
    assert_eq!(project.run_shell(LIST_CHANGED_PATHS), "a");
}

#[test]
fn clean_preserves_work_that_is_not_integrated() {
    let project = Project::new("");
    let mut run = project.start_run();
    run.write_and_integrate("first", run.base, "echo 1 > a").unwrap();
    run.write_and_integrate("picked", run.base, "echo 1 > b").unwrap();
    run.write_change("pending", run.base, "echo 1 > c");
    run_shell(run.check_out_task("dirty", run.base).path(), "echo 1 > d");
    project.run_shell("git merge -q codex-dw/run/integration; echo drift > README.md");
    let list_branches = "git for-each-ref --format='%(refname:lstrip=-1)' refs/heads/codex-dw | cut -d- -f1 | xargs";

    assert!(run.workspace.clean(&run.integration, CleanMode::Preview).unwrap().has_preserved_work());
    assert_eq!(project.run_shell(list_branches), "integration dirty first pending picked");
    let report = run.workspace.clean(&run.integration, CleanMode::Safe).unwrap();
    assert_eq!((report.removed_worktrees.len(), report.preserved_worktrees.len()), (3, 1));
    assert_eq!(project.run_shell(list_branches), "integration dirty pending");
    assert!(!run.workspace.clean(&run.integration, CleanMode::Force).unwrap().has_preserved_work());
    assert_eq!(project.run_shell(&format!("{list_branches}; git worktree list | wc -l | xargs")), "integration\n1");
}
