//! Checks snapshots out, and compares the output of `git` in the worktree with its output in the checkout.

use dw_git::ScanMode;
use dw_git::provision::ProvisionSource;

use crate::fixture::{Project, run_shell};
use crate::snapshots::ADD_SUBMODULE;

const SHOW_STATE: &str = "git status --porcelain --branch; git diff; git diff --cached; git log --format='%H %s'
    git diff main...HEAD; git branch --show-current; git for-each-ref --format='%(refname) %(objectname) %(symref)' refs/heads refs/remotes refs/tags";

const EDIT_FILES: &str = "git switch -qc topic; echo committed >> README.md; git commit -qam topic; git tag -am tag v1
    echo staged >> README.md; git add README.md; echo unstaged >> README.md; echo x > untracked; echo x > intended
    git add -N intended";

/// Prints the checksum of every file, including those of the Git directories.
const HASH_FILES: &str = "find . -path ./store -prune -o -type f -exec cksum {} + | sort";

#[test]
fn git_shows_the_state_at_capture_time_in_every_format_and_layout() {
    let clone = "git commit -q --allow-empty -m second; git config uploadpack.allowFilter true; git clone -q";
    let conflict = "git switch -qc side; echo side > src/a; git commit -qam side; git switch -q main
        echo main > src/a; git commit -qam main";
    let cases = [
        ("", "true".to_owned(), "repo", "true"),
        ("", "git switch -q --detach".to_owned(), "repo", "git rm -q src/a"),
        ("--object-format=sha256", "true".to_owned(), "repo", EDIT_FILES),
        ("--ref-format=reftable", "true".to_owned(), "repo", EDIT_FILES),
        ("", "git gc -q; git update-index --split-index".to_owned(), "repo", EDIT_FILES),
        ("", "git update-index --index-version 4".to_owned(), "repo", EDIT_FILES),
        ("", "git config diff.noprefix true; echo out > .git/info/exclude".to_owned(), "repo", EDIT_FILES),
        ("", "git sparse-checkout set --sparse-index other".to_owned(), "repo", EDIT_FILES),
        ("", "git worktree add -q ../linked".to_owned(), "linked", EDIT_FILES),
        ("", format!("{clone} --depth 1 \"file://$PWD\" ../shallow"), "shallow", EDIT_FILES),
        ("", format!("{clone} --sparse --filter=blob:none \"file://$PWD\" ../partial"), "partial", EDIT_FILES),
        ("", format!("{ADD_SUBMODULE}; git commit -qm vendor"), "repo", EDIT_FILES),
        ("", conflict.to_owned(), "repo", "git merge -q side || true"),
    ];
    for (format, layout_script, directory, edit_script) in cases {
        let mut project = Project::with_format(format, "mkdir src; echo x > src/a");
        project.run_shell(&layout_script);
        project.root = project.home.path().canonicalize().unwrap().join(directory);
        project.run_shell(edit_script);
        let (expected, hashes) = (project.run_shell(SHOW_STATE), run_shell(project.home.path(), HASH_FILES));
        let store = project.open_store();
        let snapshot = store.capture_checkout().unwrap();
        assert!(!store.create_monitor(&snapshot).has_changed(ScanMode::Full).unwrap(), "{layout_script}");
        store.check_out("early", &snapshot, None, None).unwrap();
        assert_eq!(run_shell(project.home.path(), HASH_FILES), hashes, "{layout_script}");
        assert_eq!(snapshot.tree().to_string(), project.run_shell("git add -A; git write-tree"), "{layout_script}");

        project.run_shell(
            "echo later > README.md; git commit -qam later; git update-ref refs/heads/main HEAD; git switch -qc later",
        );
        let mut checkout = project.open_store().check_out("late", &snapshot, None, None).unwrap();
        assert_eq!(run_shell(checkout.path(), SHOW_STATE), expected, "{format} {layout_script}");
        assert_eq!(store.list_modified_paths(&mut checkout).unwrap(), [""; 0], "{layout_script}");
    }
}

#[test]
fn a_reused_worktree_loses_its_edits_and_can_move_to_a_revision() {
    let project = Project::new("echo out > .gitignore; echo tracked > flow.yaml");
    project.run_shell(EDIT_FILES);
    let (store, expected) = (project.open_store(), project.run_shell(SHOW_STATE));
    let snapshot = store.capture_checkout().unwrap();
    let mut checkout = store.check_out("../a b", &snapshot, None, None).unwrap();
    assert!(checkout.path().starts_with(project.home.path().canonicalize().unwrap().join("store")));
    assert_eq!(run_shell(checkout.path(), "cat flow.yaml"), "tracked");
    for name in ["../a b", "other"] {
        run_shell(
            checkout.path(),
            "touch out README.md; echo y > untracked; rm intended; echo x > new; git add -A; git commit -qm x",
        );
        assert_eq!(store.list_modified_paths(&mut checkout).unwrap(), ["intended", "new", "untracked"]);
        checkout = store.check_out(name, &snapshot, None, Some(checkout)).unwrap();
        assert_eq!(run_shell(checkout.path(), &format!("test ! -e out; {SHOW_STATE}")), expected);
    }
    let main = store.repository().unwrap().resolve_revision("main").unwrap();
    let checkout = store.check_out("other", &snapshot, Some(main), Some(checkout)).unwrap();
    assert_eq!(
        run_shell(checkout.path(), "git status --porcelain --branch; git rev-parse HEAD; cat README.md"),
        format!("## HEAD (no branch)\n{}\nhello", main.commit)
    );
}

#[test]
fn the_worktrees_of_a_crashed_process_are_replaced_or_removed() {
    let project = Project::new("");
    project.run_shell("echo x > untracked");
    let snapshot = project.open_store().capture_checkout().unwrap();
    let path = project.open_store().check_out("view", &snapshot, None, None).unwrap().path().to_owned();
    run_shell(&path, "rm -r \"$(git rev-parse --git-dir)\"; echo y > untracked");
    project.open_store().check_out("view", &snapshot, None, None).unwrap();
    assert_eq!(run_shell(&path, "cat untracked"), "x");
    project.open_store().remove_worktrees().unwrap();
    assert!(!path.exists());
    project.open_store().check_out("view", &snapshot, None, None).unwrap();
    assert_eq!(run_shell(&path, "cat untracked"), "x");
}

#[test]
fn several_threads_check_out_the_same_branch() {
    let project = Project::new("");
    project.run_shell(EDIT_FILES);
    let (store, expected) = (project.open_store(), project.run_shell(SHOW_STATE));
    let snapshot = store.capture_checkout().unwrap();
    let check_out = |name| store.check_out(name, &snapshot, None, None).unwrap();
    let checkouts = std::thread::scope(|scope| {
        ["a", "b", "c", "d"].map(|name| scope.spawn(move || check_out(name))).map(|thread| thread.join().unwrap())
    });
    for checkout in checkouts {
        assert_eq!(run_shell(checkout.path(), SHOW_STATE), expected);
    }
}

#[test]
fn a_worktree_whose_edits_cannot_be_committed_is_replaced() {
    let project = Project::new("");
    let store = project.open_store();
    let snapshot = store.capture_checkout().unwrap();
    let mut checkout = store.check_out("first", &snapshot, None, None).unwrap();
    run_shell(checkout.path(), "git init -q nested");
    assert_eq!(store.list_modified_paths(&mut checkout).unwrap(), ["nested"]);
    let checkout = store.check_out("second", &snapshot, None, Some(checkout)).unwrap();
    assert_eq!(run_shell(checkout.path(), "ls; ls .. | grep -c ."), "README.md\n1");
}

#[test]
fn a_provisioned_worktree_has_lfs_contents_and_keeps_the_staged_changes() {
    // The filter prints the pointer that Git LFS would print.
    let project = Project::new(&format!(
        r#"{ADD_SUBMODULE}
        cat > ../clean <<'SCRIPT'
contents=$(cat); digest=$(echo "$contents" | (sha256sum || shasum -a 256) 2>/dev/null | cut -d' ' -f1)
printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %s\n' $digest $((${{#contents}} + 1))
SCRIPT
        git config filter.lfs.clean "sh '$PWD/../clean'"; echo '*.bin filter=lfs' > .gitattributes
        echo AGENTS.override.md > .gitignore; echo rules > AGENTS.override.md; echo large > data.bin"#
    ));
    project.run_shell(EDIT_FILES);
    let (store, expected) = (project.open_store(), project.run_shell(SHOW_STATE));
    let snapshot = store.capture_checkout().unwrap();
    project.run_shell("touch -t 200001010000 data.bin");
    assert!(!store.create_monitor(&snapshot).has_changed(ScanMode::Full).unwrap());
    assert_eq!(store.capture_checkout().unwrap(), snapshot);

    let project_directory = store.write_project_files(&snapshot).unwrap();
    let source = ProvisionSource { checkout_root: project.root.clone(), project_directory, has_setup: false };
    let mut reusable = None;
    for name in ["first", "first", "second"] {
        let mut checkout = store.check_out(name, &snapshot, None, reusable).unwrap();
        checkout.provision(&source).unwrap();
        assert_eq!(run_shell(checkout.path(), "cat data.bin vendor/a AGENTS.override.md"), "large\na\nrules");
        assert_eq!(run_shell(checkout.path(), SHOW_STATE), expected);
        assert_eq!(store.list_modified_paths(&mut checkout).unwrap(), [""; 0]);
        run_shell(checkout.path(), "echo edit >> README.md");
        reusable = Some(checkout);
    }
}
