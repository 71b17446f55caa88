use dw_git::Candidate;

use crate::fixture::{Project, assert_recoverable_error, create_ownership, run_shell};

#[test]
fn modes_symlinks_and_special_characters_are_preserved() {
    let project = Project::new("echo x > run.sh");
    let script = "chmod +x run.sh; ln -s /etc/hostname outside; mkdir -p 'app/[id]'; echo x > 'app/[id]/é ü.txt'";
    let tree = project.start_run().capture_candidate(script, "**").unwrap().tree();
    assert_eq!(
        project.run_shell(&format!("git -c core.quotePath=false ls-tree -r {tree} | cut -c1-7,54-")),
        "100644 README.md\n100644 app/[id]/é ü.txt\n120000 outside\n100755 run.sh"
    );
    assert_eq!(project.run_shell(&format!("git show {tree}:outside")), "/etc/hostname");
}

// macOS file systems reject names that are not UTF-8.
#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_keeps_its_bytes() {
    let project = Project::new("");
    let mut run = project.start_run();
    run.write_and_integrate("unit", run.base, r#"echo x > "$(printf 'caf\351.txt')""#).unwrap();
    assert_eq!(project.run_shell("git diff --name-only main codex-dw/run/integration"), r#""caf\351.txt""#);
}

#[test]
fn both_sides_of_a_rename_must_be_owned() {
    let project = Project::new("mkdir src; echo x > src/a");
    let run = project.start_run();
    assert_recoverable_error(run.capture_candidate("mv README.md src/", "src/**"), &["`README.md`", "`src/**`"]);
    assert_recoverable_error(run.capture_candidate("mv src/a a", "src/**"), &["`a`", "`src/**`"]);
    assert_eq!(run.capture_candidate("mv src/a src/b", "src/**").unwrap().paths(), ["src/a", "src/b"]);
}

#[test]
fn line_endings_follow_attributes_and_configuration() {
    let project =
        Project::new("git config core.autocrlf input; echo '*.bat text eol=crlf' > .gitattributes; echo a > x.bat");
    let script = r"test $(wc -c < x.bat) = 3; printf 'b\r\n' >> x.bat; printf 'c\r\n' > y.txt";
    let tree = project.start_run().capture_candidate(script, "**").unwrap().tree();
    assert_eq!(project.run_shell(&format!("git show {tree}:x.bat {tree}:y.txt")), "a\nb\nc");
}

#[test]
fn a_file_committed_with_unnormalized_line_endings_is_unchanged() {
    let project = Project::new(
        r"printf 'a\r\n' > z.txt; touch -t 200001010000 z.txt; git add -A; echo '*.txt text' > .gitattributes",
    );
    assert_eq!(project.start_run().capture_candidate("echo x > new", "new").unwrap().paths(), ["new"]);
}

#[test]
fn ignored_files_are_excluded() {
    let project =
        Project::new("echo .env > ../ignore; git config core.excludesFile \"$PWD/../ignore\"; echo out/ > .gitignore");
    let candidate =
        project.start_run().capture_candidate("echo secret > .env; mkdir out; echo x > out/a; echo x > a", "a");
    assert_eq!(candidate.unwrap().paths(), ["a"]);
}

#[test]
fn uncommittable_paths_are_reported_and_their_worktree_is_archived() {
    let project = Project::new(
        "git init -q ../library; git -C ../library commit -q --allow-empty -m first
         git -c protocol.file.allow=always submodule add -q ../library vendor
         echo '*.psd filter=lfs -text' > .gitattributes; echo pointer > old.psd",
    );
    let run = project.start_run();
    assert_recoverable_error(run.capture_candidate("echo work > vendor/a", "**"), &["`vendor`", "submodule"]);
    assert_recoverable_error(run.capture_candidate("echo work > new.psd", "**"), &["`new.psd`", "LFS"]);
    assert_recoverable_error(
        run.capture_candidate("git init -q inner; echo work > inner/a", "**"),
        &["`inner`", "nested"],
    );
    assert_eq!(run.capture_candidate("touch old.psd; echo x > a", "**").unwrap().paths(), ["a"]);
    assert_eq!(
        run_shell(
            project.home.path(),
            "cat worktrees/kept/*/vendor/a worktrees/kept/*/new.psd worktrees/kept/*/inner/a"
        ),
        "work\nwork\nwork"
    );
    project.assert_repository_valid();
}

#[test]
fn a_path_that_git_forbids_is_rejected() {
    let project = Project::new("");
    assert_recoverable_error(
        project.start_run().capture_candidate("mkdir git~1; echo x > git~1/config", "**"),
        &["git~1"],
    );
    project.assert_repository_valid();
}

#[test]
fn a_worker_cannot_hide_an_edit_by_committing_it() {
    let project = Project::new("");
    let run = project.start_run();
    let hide = "git update-index --assume-unchanged README.md; echo x >> README.md";
    assert_recoverable_error(run.capture_candidate(hide, "src/**"), &["`README.md`"]);
    assert_recoverable_error(run.capture_candidate("echo x > a; git add a; git commit -qm mine", "src/**"), &["`a`"]);
    let candidate =
        run.capture_candidate("git switch -q --detach; echo x > b; git add b; git commit -qm also", "b").unwrap();
    assert_eq!(candidate.paths(), ["b"]);
    assert_eq!(
        run_shell(project.home.path(), "cd worktrees/tasks/*; git status --porcelain; git log --format=%s"),
        "?? b\nfirst"
    );
    let recovery_subjects = project.run_shell("git for-each-ref --format='%(subject)' refs/codex-dw");
    assert!(recovery_subjects.contains("mine") && recovery_subjects.contains("also"), "{recovery_subjects}");
}

#[test]
fn a_worktree_that_changes_during_verification_is_not_committed() {
    let project = Project::new("");
    let run = project.start_run();
    let mut checkout = run.check_out_task("unit", run.base);
    run_shell(checkout.path(), "echo one > a");
    let candidate = Candidate::capture(&mut checkout, run.base, &create_ownership("a")).unwrap();
    run_shell(checkout.path(), "echo two > a");
    assert_recoverable_error(candidate.commit(&mut checkout, "call", "unit"), &["during verification", "`a`"]);
}

#[test]
fn ignore_case_and_file_mode_settings_apply() {
    let project = Project::new("mkdir Src; echo x > Src/File; echo x > run; chmod +x run");
    project.run_shell("git config core.ignoreCase true; git config core.fileMode false");
    // A hard link that differs only in case simulates a case-insensitive file system.
    let script = "test -e Src/file || ln Src/File Src/file; chmod -x run; chmod +x README.md";
    assert_eq!(project.start_run().capture_candidate(script, "**").unwrap().paths(), [""; 0]);
}

#[test]
fn an_unconvertible_file_is_rejected_only_if_it_changed() {
    let project = Project::new(
        r"echo '*.txt working-tree-encoding=SHIFT-JIS' > .gitattributes; printf '\202\240' > kana.txt
          touch -t 209901010000 kana.txt; git config core.autocrlf input; git config core.safecrlf true",
    );
    let run = project.start_run();
    assert_eq!(run.capture_candidate("touch kana.txt; echo x > a", "**").unwrap().paths(), ["a"]);
    assert_recoverable_error(
        run.capture_candidate("echo x >> kana.txt", "**"),
        &["cannot commit `kana.txt`", "SHIFT-JIS"],
    );
    assert_recoverable_error(run.capture_candidate(r"printf 'x\r\n' > a", "**"), &["cannot commit `a`", "CRLF"]);
}

#[test]
fn an_amendment_keeps_only_the_modifications_of_owned_files() {
    let project = Project::new("mkdir src; echo old > src/lock; echo old > src/fixture");
    let run = project.start_run();
    let (mut checkout, ownership) = (run.check_out_task("unit", run.base), create_ownership("src/**"));
    run_shell(checkout.path(), "echo one > src/new");
    let candidate = Candidate::capture(&mut checkout, run.base, &ownership).unwrap();
    run_shell(
        checkout.path(),
        "echo two | tee src/new src/lock src/report README.md; rm src/fixture; git init -q inner",
    );

    let amended = candidate.amend(&mut checkout, &ownership).unwrap();

    assert_eq!(amended.paths(), ["src/lock", "src/new"]);
    assert_eq!(run_shell(checkout.path(), "git status --porcelain; cat src/new"), " M src/lock\n?? src/new\ntwo");
    assert_eq!(checkout.snapshot_tree().unwrap(), amended.tree());
}

#[test]
fn a_base_file_is_read_through_links_that_stay_in_the_base() {
    let project = Project::new(
        "mkdir docs; ln -s ../README.md docs/link; ln -s docs alias; ln -s ./alias/link chain
         ln -s cycle cycle; ln -s ../README.md outside; ln -s /README.md absolute",
    );
    let workspace = project.start_run().workspace;
    assert_eq!(workspace.read_base_file("chain").unwrap().unwrap(), b"hello\n");
    for path in ["cycle", "outside", "absolute", "docs", "missing", "README.md/child"] {
        assert_eq!(workspace.read_base_file(path).unwrap(), None, "{path}");
    }
}
