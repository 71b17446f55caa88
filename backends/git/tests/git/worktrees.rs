use dw_git::{Marker, WorktreeName};

use crate::fixture::{Project, assert_fatal_error, run_shell};

#[test]
fn any_workspace_key_gives_a_valid_branch_name() {
    let name = |workspace_key: &str| WorktreeName::task(workspace_key).format_branch_name("run").unwrap();
    assert!(name("Café/../API.lock").starts_with("codex-dw/run/tasks/cafe-api-lock-"));
    assert!(name("@{ }").starts_with("codex-dw/run/tasks/item-"));
    assert_ne!(name("a/b"), name("a-b"));
}

/// Stored runs contain these paths, branch names and marker files.
#[test]
fn names_on_disk_match_release_0_3() {
    let project = Project::new("");
    let run = project.start_run();
    let checkout = run.check_out_task("edit/write", run.base);
    checkout.write_marker(Marker::Setup, "setup\n").unwrap();
    checkout.write_marker(Marker::Worker, "worker").unwrap();
    assert!(checkout.path().ends_with("worktrees/tasks/edit-write-fe5d2462a7"));
    assert_eq!(
        run_shell(
            checkout.path(),
            "git branch --show-current; cd \"$(git rev-parse --git-dir)\"; cat codex-dw-setup codex-dw-worker"
        ),
        "codex-dw/run/tasks/edit-write-fe5d2462a7\nsetup\nworker"
    );
}

#[test]
fn a_reset_saves_edits_under_a_recovery_ref_and_keeps_setup_files() {
    let project = Project::new("echo deps > .gitignore");
    let run = project.start_run();
    let checkout = run.check_out_task("unit", run.base);
    checkout.write_marker(Marker::Setup, "install").unwrap();
    run_shell(checkout.path(), "echo installed > deps; echo half >> README.md; mkdir new; echo half > new/a");
    let restarted = run.check_out_task("unit", run.base);
    assert_eq!(
        run_shell(restarted.path(), "git status --porcelain; ls | xargs; cat README.md"),
        "README.md deps\nhello"
    );
    assert_eq!(project.run_shell("git show $(git for-each-ref --format='%(refname)' refs/codex-dw):new/a"), "half");
}

#[test]
fn a_reset_never_follows_a_symlink_out_of_the_worktree() {
    let project = Project::new("mkdir -p src/deep; echo mine > src/a; echo mine > src/deep/b");
    let outside = project.home.path().join("outside");
    run_shell(project.home.path(), "mkdir -p outside/deep; echo theirs > outside/a");
    let run = project.start_run();
    let deletion = run.write_change("other", run.base, "rm -r src/deep");
    let checkout = run.check_out_task("unit", run.base);
    checkout.write_marker(Marker::Setup, "").unwrap();
    project.run_shell("echo src > .git/info/exclude");
    run_shell(checkout.path(), &format!("rm -r src; ln -s '{}' src", outside.display()));
    let checkout =
        run.check_out_task("unit", run.workspace.apply_change(&run.integration, &deletion, run.base).unwrap());
    assert_eq!(run_shell(checkout.path(), "cat src/*"), "mine");
    assert_eq!(run_shell(&outside, "ls | xargs; cat a"), "a deep\ntheirs");
}

#[test]
fn an_incomplete_worktree_is_recreated() {
    let project = Project::new("mkdir src; echo x > src/a");
    let run = project.start_run();
    for interruption in ["rm $(git rev-parse --git-path index); rm -r src; : > README.md", "rm -r \"$PWD\""] {
        run_shell(run.check_out_task("unit", run.base).path(), interruption);
        assert_eq!(
            run_shell(run.check_out_task("unit", run.base).path(), "git status --porcelain; cat README.md src/a"),
            "hello\nx"
        );
    }
    assert_eq!(project.run_shell("git for-each-ref refs/codex-dw; git worktree list | wc -l | xargs"), "2");
    project.assert_repository_valid();
}

#[test]
fn an_unregistered_directory_is_not_overwritten() {
    let project = Project::new("");
    let (run, name) = (project.start_run(), WorktreeName::task("unit"));
    let path = run.workspace.worktree_path(&name);
    project.run_shell(&format!("mkdir -p '{0}'; echo x > '{0}/theirs'", path.display()));
    assert_fatal_error(run.workspace.check_out(&name, run.base, run.base.tree, None), &["not a worktree"]);
    assert!(path.join("theirs").exists());
}

#[test]
fn a_candidate_can_be_restored_as_uncommitted_edits() {
    let project = Project::new("");
    let run = project.start_run();
    let tree = run.capture_candidate("rm README.md; echo x > a", "**").unwrap().tree();
    let mut checkout = run.workspace.check_out(&WorktreeName::task("elsewhere"), run.base, tree, None).unwrap();
    assert_eq!(run_shell(checkout.path(), "git status --porcelain"), " D README.md\n?? a");
    assert_eq!(checkout.snapshot_tree().unwrap(), tree);
}

#[test]
fn a_reset_removes_files_that_only_the_workers_gitignore_matched() {
    let project = Project::new("");
    let run = project.start_run();
    let checkout = run.check_out_task("unit", run.base);
    checkout.write_marker(Marker::Setup, "").unwrap();
    run_shell(checkout.path(), "echo cache > .gitignore; echo x > cache");
    assert_eq!(run.check_out_task("unit", run.base).snapshot_tree().unwrap(), run.base.tree);
}

#[test]
fn worktrees_can_be_created_and_recycled_concurrently() {
    let project = Project::new("");
    let run = &project.start_run();
    std::thread::scope(|scope| {
        for thread_index in 0..16 {
            scope.spawn(move || {
                let reusable = Some(run.check_out_task(&format!("first-{thread_index}"), run.base));
                run.workspace
                    .check_out(
                        &WorktreeName::task(&format!("second-{thread_index}")),
                        run.base,
                        run.base.tree,
                        reusable,
                    )
                    .unwrap();
            });
        }
    });
    assert_eq!(project.run_shell("git worktree list | grep -c 'tasks/second-.*tasks/second-'"), "16");
    project.assert_repository_valid();
}
