//! Tests that nothing a worker does to ignored files reaches its checks.

use dw_git::{CleanMode, Marker};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Provisioner, rerun_without_root};

const TRACKED_FILES: &str = r"printf 'node_modules\n*.log\n.codex\n' > .gitignore; mkdir app; echo x > app/main";
const IGNORED_FILES: &str = "mkdir -p node_modules/a/deep node_modules/b app/node_modules ../project/.codex ../outside
    for file in node_modules/a/index node_modules/a/deep/index node_modules/b/index app/node_modules/c; do echo $file > $file; done
    ln -s a node_modules/link; echo model > ../project/.codex/config.toml; echo outside > ../outside/index";
const DESCRIBE_FILES: &str = "find . -name .git -prune -o -type f -exec cksum {} + -perm -100 -print -o -type l -exec readlink {} + -o -print | sort";

const WORKER_EDITS: [&str; 14] = [
    "cp -p node_modules/a/index ../stamp; echo node_modules/A/INDEX > node_modules/a/index; touch -r ../stamp node_modules/a/index",
    "rm node_modules/b/index",
    "rm -r node_modules",
    "rm -r node_modules/a; echo file > node_modules/a",
    "rm node_modules/a/index; mkdir node_modules/a/index",
    "mv node_modules/a swap; mv node_modules/b node_modules/a; mv swap node_modules/b",
    "mkdir node_modules/added; echo x > node_modules/added/index",
    "chmod +x app/node_modules/c",
    "rm node_modules/link; ln -s b node_modules/link",
    "rm -r node_modules/b; ln -s ../../../../outside node_modules/b",
    "rm -r .codex; ln -s ../../../outside .codex",
    "echo x > .codex/rules; echo other > .codex/config.toml",
    "echo x > app/debug.log",
    "mkdir -p empty/deep",
];

#[test]
fn restoring_reports_what_differed_and_keeps_the_candidate() {
    let provisioner = Provisioner::new(TRACKED_FILES, IGNORED_FILES);
    let mut checkout = provisioner.check_out("unit", None);
    checkout.write_marker(Marker::Setup, "").unwrap();
    assert_eq!(checkout.restore_ignored_files(&provisioner.source).unwrap(), [""; 0]);
    assert!(!checkout.has_marker(Marker::Setup, ""));
    provisioner
        .run_in(&checkout, &format!("{}; mkdir new; touch new/file new/debug.log; echo y > app/main", WORKER_EDITS[0]));
    let candidate_tree = checkout.snapshot_tree().unwrap();
    assert_eq!(checkout.restore_ignored_files(&provisioner.source).unwrap(), ["new/debug.log", "node_modules/a/index"]);
    assert_eq!(
        provisioner.run_in(&checkout, "ls new; cat app/main node_modules/a/index"),
        "file\ny\nnode_modules/a/index"
    );
    assert_eq!(checkout.snapshot_tree().unwrap(), candidate_tree);
    assert_eq!(checkout.restore_ignored_files(&provisioner.source).unwrap(), [""; 0]);
}

#[test]
fn restoring_undoes_any_sequence_of_edits() {
    let provisioner = Provisioner::new(TRACKED_FILES, IGNORED_FILES);
    let expected = provisioner.run_in(&provisioner.check_out("unit", None), DESCRIBE_FILES);
    let assert_restored = |edits: &[&str]| {
        let mut checkout =
            provisioner.run.workspace.open_worktree(&dw_git::WorktreeName::task("unit")).unwrap().unwrap();
        // An edit fails if an earlier one removed its target.
        let script: String = edits.iter().map(|edit| format!("sh -ec '{edit}' || true; rm -rf swap\n")).collect();
        provisioner.run_in(&checkout, &script);
        let outside = provisioner.project.run_shell("cksum ../outside/* || true");
        checkout.restore_ignored_files(&provisioner.source).unwrap();
        assert_eq!(provisioner.run_in(&checkout, DESCRIBE_FILES), expected, "{edits:?}");
        assert_eq!(provisioner.project.run_shell("cksum ../outside/* || true"), outside, "{edits:?}");
    };
    WORKER_EDITS.iter().for_each(|edit| assert_restored(&[edit]));
    let config =
        ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    proptest!(config, |(edits in prop::collection::vec(prop::sample::select(&WORKER_EDITS[..]), 2..6))| assert_restored(&edits));
}

#[test]
fn read_only_directories_are_removed_without_root() {
    if rerun_without_root() {
        return;
    }
    let provisioner = Provisioner::new(TRACKED_FILES, IGNORED_FILES);
    let script =
        "mkdir -p cache.log/a/b node_modules/added; touch cache.log/a/b/file node_modules/added/file .codex/rules
        chmod 0 cache.log/a/b node_modules/b; chmod 555 cache.log/a cache.log node_modules/added node_modules .codex";
    let mut checkout = provisioner.check_out("first", None);
    let expected = provisioner.run_in(&checkout, DESCRIBE_FILES);
    provisioner.run_in(&checkout, script);
    checkout.restore_ignored_files(&provisioner.source).unwrap();
    assert_eq!(provisioner.run_in(&checkout, DESCRIBE_FILES), expected);
    provisioner.run_in(&checkout, script);
    let checkout = provisioner.check_out("second", Some(checkout));
    assert_eq!(provisioner.run_in(&checkout, DESCRIBE_FILES), expected);
    provisioner.run_in(&checkout, script);
    let report = provisioner.run.workspace.clean(&provisioner.run.integration, CleanMode::Force).unwrap();
    assert_eq!(report.removed_worktrees, [checkout.path()]);
    assert!(!checkout.path().exists());
}
