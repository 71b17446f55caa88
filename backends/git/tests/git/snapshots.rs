//! Captures snapshots, and compares them with each other and with the checkout.

use dw_git::ScanMode;
use dw_git::snapshot::{ChangedPaths, MAX_COPIED_FILE_BYTES, Snapshot, SnapshotStore, is_codex_path};

use crate::fixture::{Project, assert_fatal_error, run_shell};

pub const ADD_SUBMODULE: &str = "git init -q ../library; cd ../library; echo a > a; echo b > b; git add -A
    git commit -qm first; cd ../repo; git -c protocol.file.allow=always submodule add -q ../library vendor";

const ADD_NESTED_REPOSITORY: &str =
    "git init -q nested; cd nested; echo a > a; echo b > b; git add a; git commit -qm a";

fn create_listing(paths: &[&str]) -> ChangedPaths {
    ChangedPaths::Listed(paths.iter().map(ToString::to_string).collect())
}

/// Asserts that the monitor, and a comparison by another store, both report `expected` after `script`.
#[track_caller]
fn assert_changed_paths(project: &Project, script: &str, expected: &[&str]) {
    let store = project.open_store();
    let before = store.capture_checkout().unwrap();
    let mut monitor = store.create_monitor(&before);
    assert!(!monitor.has_changed(ScanMode::Throttled).unwrap(), "before {script}");
    project.run_shell(script);
    assert_eq!(monitor.has_changed(ScanMode::Throttled).unwrap(), !expected.is_empty(), "{script}");
    let stored: Snapshot = serde_json::from_str(&serde_json::to_string(&before).unwrap()).unwrap();
    let store = project.open_store();
    let changed_paths = store.list_changed_paths(&stored, &store.capture_checkout().unwrap()).unwrap();
    assert_eq!(changed_paths, create_listing(expected), "{script}");
}

#[test]
fn only_contents_and_modes_of_files_that_are_not_exempt_are_changes() {
    let project = Project::new("printf 'out\\n.codex\\nAGENTS.override.md\\n' > .gitignore; echo one > flow.yaml");
    let cases: [(_, &[&str]); 13] = [
        ("touch README.md; echo x > out; mkdir empty; mkfifo pipe; git switch -qc other", &[]),
        ("echo two > flow.yaml; mkdir -p state/runs; echo x > state/runs/journal", &[]),
        ("git commit -qm flow flow.yaml; echo y >> state/runs/journal", &[]),
        ("echo hellO > README.md", &["README.md"]),
        ("git add README.md; touch README.md", &[]),
        ("chmod +x README.md", &["README.md"]),
        ("echo x > state2", &["state2"]),
        ("echo y > state2", &["state2"]),
        ("rm state2; mkdir state2; ln -s nowhere state2/link", &["state2", "state2/link"]),
        (
            "mkdir .codex; echo a > .codex/config.toml; echo a > AGENTS.override.md",
            &[".codex/config.toml", "AGENTS.override.md"],
        ),
        ("echo b > .codex/config.toml", &[".codex/config.toml"]),
        ("rm AGENTS.override.md", &["AGENTS.override.md"]),
        ("rm README.md; mkfifo README.md", &["README.md"]),
    ];
    for (script, expected) in cases {
        assert_changed_paths(&project, script, expected);
    }
}

#[test]
fn the_monitor_reports_a_moved_head_and_a_reverted_edit() {
    let project = Project::new("");
    let store = project.open_store();
    let mut monitor = store.create_monitor(&store.capture_checkout().unwrap());
    let cases = [
        ("echo x >> README.md", true),
        ("git checkout -q README.md", false),
        ("git commit -q --allow-empty -m empty", true),
        ("git reset -q HEAD~", false),
        ("git switch -q --orphan new", true),
    ];
    for (script, expected) in cases {
        project.run_shell(script);
        assert_eq!(monitor.has_changed(ScanMode::Throttled).unwrap(), expected, "{script}");
    }
}

#[test]
fn a_throttled_monitor_detects_a_changed_index_and_a_full_scan_detects_every_edit() {
    let project = Project::new("git update-index -q --refresh; seq 5000 | xargs touch");
    let store = project.open_store();
    let mut monitor = store.create_monitor(&store.capture_checkout().unwrap());
    project.run_shell("echo x > 1; git add 1");
    assert!(monitor.has_changed(ScanMode::Throttled).unwrap());
    project.run_shell(": > 1");
    assert!(!monitor.has_changed(ScanMode::Full).unwrap());
}

#[test]
fn a_change_inside_a_submodule_or_nested_repository_is_listed_by_file() {
    let project = Project::new(ADD_SUBMODULE);
    let cases: [(_, &[&str]); 8] = [
        ("touch vendor/a", &[]),
        ("echo x >> vendor/a", &["vendor/a"]),
        ("echo x > vendor/c", &["vendor/c"]),
        ("cd vendor; git add -A; git rm -q b; git commit -qm second", &["vendor/b"]),
        ("git -C vendor checkout -q HEAD~", &["vendor/a", "vendor/b", "vendor/c"]),
        (ADD_NESTED_REPOSITORY, &["nested/a", "nested/b"]),
        ("echo x > nested/b", &["nested/b"]),
        ("git init -q --object-format=sha256 other; cd other; echo x > a; git add a; git commit -qm a", &["other/a"]),
    ];
    for (script, expected) in cases {
        assert_changed_paths(&project, script, expected);
    }
    project.run_shell("echo dirty > vendor/b");
    let store = project.open_store();
    let checkout = store.check_out("view", &store.capture_checkout().unwrap(), None, None).unwrap();
    assert_eq!(run_shell(checkout.path(), "cat vendor/a vendor/b nested/a nested/b other/a"), "a\ndirty\na\nx\nx");
}

#[test]
fn a_directory_outside_git_and_an_unborn_branch_honour_ignore_files() {
    for script in ["rm -rf .git", "rm -rf .git; git init -q -b trunk; git add README.md"] {
        let project = Project::new("mkdir src; echo out > src/.gitignore");
        project.run_shell(script);
        assert_changed_paths(&project, "touch README.md src/out flow.yaml; mkdir state; touch state/a", &[]);
        assert_changed_paths(&project, "echo x > src/a; echo x >> README.md", &["README.md", "src/a"]);
        let store = project.open_store();
        let snapshot = store.capture_checkout().unwrap();
        assert_eq!((snapshot.head(), snapshot.branch()), (None, store.repository().map(|_| "trunk")));
        let checkout = store.check_out("view", &snapshot, None, None).unwrap();
        assert_eq!(run_shell(checkout.path(), "find * -type f | sort"), "README.md\nsrc/.gitignore\nsrc/a");
    }
}

#[test]
fn a_working_directory_that_its_repository_ignores_is_walked() {
    let mut project = Project::new("echo scratch > .gitignore; mkdir -p scratch/job; echo x > scratch/job/a");
    project.root.push("scratch/job");
    assert_changed_paths(&project, "echo y > a", &["a"]);
}

#[test]
fn a_store_inside_the_working_directory_is_not_recorded() {
    for script in ["true", "rm -rf .git"] {
        let project = Project::new("");
        project.run_shell(script);
        let store = SnapshotStore::open(&project.root, &project.root.join("runs/1/snapshot"), &[]).unwrap();
        let snapshot = store.capture_checkout().unwrap();
        store.check_out("view", &snapshot, None, None).unwrap();
        assert_eq!(store.capture_checkout().unwrap(), snapshot);
    }
}

#[test]
fn a_large_untracked_file_is_hashed_and_linked() {
    let project = Project::new("");
    project.run_shell(&format!("dd if=/dev/zero of=data bs=1 count=1 seek={MAX_COPIED_FILE_BYTES} 2>/dev/null"));
    assert_changed_paths(&project, "touch data", &[]);
    assert_changed_paths(&project, "printf x | dd of=data conv=notrunc 2>/dev/null", &["data"]);
    let store = project.open_store();
    let checkout = store.check_out("view", &store.capture_checkout().unwrap(), None, None).unwrap();
    assert_eq!(checkout.path().join("data").read_link().unwrap(), project.root.join("data"));
}

#[test]
fn a_filtered_file_is_recorded_without_running_its_filter() {
    let project = Project::new(
        "echo 'secret filter=crypt' > .gitattributes; git config filter.crypt.clean 'tr a-z n-za-m'; echo plain > secret",
    );
    project.run_shell(r#"git config filter.crypt.clean "touch '$PWD/../ran'; cat""#);
    let store = project.open_store();
    let snapshot = store.capture_checkout().unwrap();
    assert_eq!(snapshot.tree(), snapshot.head().unwrap().tree);
    assert_changed_paths(&project, "echo other > secret", &["secret"]);
    assert_changed_paths(&project, "echo third > secret", &["secret"]);
    assert!(!project.home.path().join("ran").exists());
}

/// The superuser can read every file, so under it this test covers only the mode changes.
#[test]
fn unreadable_files_and_directories_do_not_fail_a_capture() {
    let project = Project::new("mkdir private; echo x > private/a; echo x > tracked");
    project.run_shell("echo x > untracked; mkdir closed; touch closed/a; chmod 0 private closed tracked untracked");
    assert_changed_paths(&project, "echo x > new", &["new"]);
    assert_changed_paths(&project, "chmod 600 untracked; echo y >> untracked; chmod 0 untracked", &["untracked"]);
    project.run_shell("chmod 700 private closed");
}

#[test]
fn files_that_vanish_during_a_scan_do_not_fail_it() {
    let project = Project::new("mkdir -p tracked/inner; touch tracked/inner/a");
    let store = project.open_store();
    std::thread::scope(|scope| {
        let script = "for i in $(seq 60); do rm -rf tracked tmp; mkdir -p tracked/inner tmp/a; touch tracked/inner/a tmp/a/b; done";
        let writer = scope.spawn(|| project.run_shell(script));
        loop {
            store.capture_checkout().unwrap();
            if writer.is_finished() {
                break;
            }
        }
    });
    assert_eq!(store.capture_checkout().unwrap().tree().to_string(), project.run_shell("git add -A; git write-tree"));
}

#[test]
fn the_ignored_codex_files_from_the_root_to_the_working_directory_are_saved() {
    let project = Project::new("printf '.codex\\n.agents\\nAGENTS.override.md\\n' > .gitignore; echo x > AGENTS.md");
    project.run_shell(
        "mkdir -p .codex/sessions app/.codex app/.agents/skills other ../skill
         touch .codex/auth.json .codex/config.toml .codex/sessions/a other/AGENTS.override.md
         echo old > app/.codex/config.toml; echo root > AGENTS.override.md; echo skill > ../skill/run; chmod +x ../skill/run
         ln -s ../../../../skill app/.agents/skills/linked; ln -s .. app/.agents/skills/cycle; ln -s ../../.codex app/.agents/home",
    );
    let store = SnapshotStore::open(&project.root.join("app"), &project.home.path().join("store"), &[]).unwrap();
    let checkout_snapshot = store.capture_checkout().unwrap();
    let revision_snapshot = store.capture_revision(checkout_snapshot.head().unwrap()).unwrap();
    assert_eq!(
        store.list_changed_paths(&revision_snapshot, &checkout_snapshot).unwrap(),
        ChangedPaths::Listed(Vec::new())
    );
    project.run_shell("echo new > app/.codex/config.toml");
    let directory = store.write_project_files(&revision_snapshot).unwrap();
    assert_eq!(
        run_shell(
            &directory,
            "test -x app/.agents/skills/linked/run; grep -r '' . | sort; find . ! -type d | wc -l | tr -d ' '"
        ),
        "./AGENTS.override.md:root\n./app/.agents/skills/linked/run:skill\n./app/.codex/config.toml:old\n3"
    );
}

#[test]
fn a_codex_home_that_is_not_ignored_is_not_copied() {
    let project = Project::new("");
    project.run_shell("mkdir .codex; echo token > .codex/auth.json");
    let snapshot = project.open_store().capture_checkout().unwrap();
    assert_eq!(snapshot.tree(), snapshot.head().unwrap().tree);
}

#[test]
fn codex_paths_are_recognised_at_any_depth() {
    let codex_paths = ["AGENTS.md", "a/AGENTS.override.md", ".codex/config.toml", "a/.agents/skills/b/SKILL.md"];
    assert!(codex_paths.into_iter().all(is_codex_path));
    assert!(!["README.md", "MY-AGENTS.md", "AGENTS.md/a", "a.codex/b"].into_iter().any(is_codex_path));
}

#[test]
fn a_revision_is_compared_with_the_checkout() {
    let project = Project::new(ADD_SUBMODULE);
    project.run_shell("echo x > new; git add new; git commit -qm second");
    let store = project.open_store();
    let capture = |text| store.capture_revision(store.repository().unwrap().resolve_revision(text).unwrap()).unwrap();
    let (first, second) = (capture("HEAD~"), capture("HEAD"));
    assert_eq!((first.branch(), second.branch()), (None, Some("main")));
    assert!(store.create_monitor(&first).has_changed(ScanMode::Full).unwrap());
    assert!(!store.create_monitor(&second).has_changed(ScanMode::Full).unwrap());
    assert_eq!(store.list_changed_paths(&first, &second).unwrap(), create_listing(&["new"]));
}

#[test]
fn objects_that_garbage_collection_removed_make_the_changes_unknown() {
    let project = Project::new("");
    let old = project.open_store().capture_checkout().unwrap();
    project.run_shell("echo x > README.md; git commit -qa --amend -m new; git reflog expire --expire=now --all; git gc -q --prune=now");
    let store = project.open_store();
    assert_eq!(store.list_changed_paths(&old, &store.capture_checkout().unwrap()).unwrap(), ChangedPaths::Unknown);
    assert!(store.create_monitor(&old).has_changed(ScanMode::Full).unwrap());
}

#[test]
fn a_socket_is_not_recorded() {
    let project = Project::new("");
    let _listener = std::os::unix::net::UnixListener::bind(project.root.join("socket")).unwrap();
    let snapshot = project.open_store().capture_checkout().unwrap();
    assert_eq!(snapshot.tree(), snapshot.head().unwrap().tree);
}

#[test]
fn too_many_untracked_files_are_refused_unless_they_are_exempt() {
    let project = Project::new("");
    for directory_index in 0..201 {
        let directory = project.root.join(format!("state/{directory_index}"));
        std::fs::create_dir_all(&directory).unwrap();
        std::fs::write(directory.join("0"), "").unwrap();
        (1..1000).for_each(|index| std::fs::hard_link(directory.join("0"), directory.join(index.to_string())).unwrap());
    }
    project.open_store().capture_checkout().unwrap();
    project.run_shell("mv state data");
    assert_fatal_error(project.open_store().capture_checkout(), &["200,000", "`data/", "`.gitignore`"]);
}
