//! Tests submodules, which are checked out from the clones that the user has.

use super::Provisioner;
use crate::fixture::assert_recoverable_error;

const ADD_SUBMODULES: &str = "add() { git -c protocol.file.allow=always submodule \"$@\"; }
    git init -q ../inner; cd ../inner; echo inner > a; git add -A; git commit -qm first
    git init -q ../library; cd ../library; echo library > a; echo '*.o' > .gitignore; add add -q ../inner inner; git add -A; git commit -qm first
    cd ../repo; add add -q --name named ../library vendor/library; add update -q --init --recursive";
const SHOW_FILES: &str = "cat vendor/library/a vendor/library/inner/a | xargs";

#[test]
fn submodules_are_checked_out_recursively_at_the_recorded_commit() {
    let provisioner = Provisioner::new(
        ADD_SUBMODULES,
        "cd vendor/library; echo later > a; git commit -qam later; echo edited > inner/a",
    );
    let hash_files = "find .git/modules -type f -exec cksum {} + | sort";
    let hashes = provisioner.project.run_shell(hash_files);
    let mut checkout = provisioner.check_out("first", None);
    assert_eq!(provisioner.run_in(&checkout, SHOW_FILES), "library inner");
    assert_eq!(provisioner.run_in(&checkout, "cd vendor/library; git log --format=%s; touch a output.o"), "first");
    provisioner.assert_unchanged(&mut checkout);
    let mut checkout = provisioner.check_out("second", Some(checkout));
    assert_eq!(
        provisioner.run_in(&checkout, &format!("{SHOW_FILES}; find . -name '*.o'; ls ../..")),
        "library inner\ntasks"
    );
    provisioner.assert_unchanged(&mut checkout);
    provisioner.run_in(&checkout, "touch vendor/library/output.o");
    assert_eq!(checkout.restore_ignored_files(&provisioner.source).unwrap(), ["vendor/library/output.o"]);
    assert_eq!(provisioner.project.run_shell(hash_files), hashes);
}

#[test]
fn an_edit_in_a_submodule_is_refused_by_name_and_preserved() {
    let provisioner = Provisioner::new(ADD_SUBMODULES, "");
    let mut checkout = provisioner.check_out("unit", None);
    for edit in ["echo edited > inner/a", "touch new", "rm a", "echo edited > a; git commit -qam edit", "rm .git"] {
        provisioner.run_in(&checkout, &format!("cd vendor/library; {edit}"));
        assert_recoverable_error(checkout.snapshot_tree(), &["vendor/library", "inside a submodule"]);
        checkout = provisioner.check_out("unit", Some(checkout));
        assert_eq!(provisioner.run_in(&checkout, SHOW_FILES), "library inner");
    }
    assert_eq!(provisioner.project.run_shell("cat ../worktrees/kept/*-1/vendor/library/inner/a"), "edited");
}

#[test]
fn a_submodule_needs_only_its_repository_and_otherwise_stays_empty() {
    let provisioner = Provisioner::new(ADD_SUBMODULES, "git submodule deinit -q --all");
    assert_eq!(provisioner.run_in(&provisioner.check_out("first", None), "cat vendor/library/a"), "library");
    provisioner.project.run_shell("rm -rf .git/modules");
    let checkout = provisioner.check_out("second", None);
    assert_eq!(provisioner.run_in(&checkout, "git status --porcelain; ls -A vendor/library"), "");
}

#[test]
fn a_recycled_snapshot_worktree_follows_the_commit_of_a_submodule() {
    let provisioner = Provisioner::new(ADD_SUBMODULES, "");
    let checkout = provisioner.check_out_snapshot();
    assert_eq!(provisioner.run_in(&checkout, &format!("git status --porcelain; {SHOW_FILES}")), "library inner");
    provisioner.project.run_shell("cd vendor/library; echo later > a; git commit -qam later");
    let store = provisioner.project.open_store();
    let mut checkout = store.check_out("later", &store.capture_checkout().unwrap(), None, Some(checkout)).unwrap();
    checkout.provision(&provisioner.source).unwrap();
    assert_eq!(
        provisioner.run_in(&checkout, &format!("git status --porcelain; {SHOW_FILES}")),
        " M vendor/library\nlater inner"
    );
    assert_eq!(store.list_modified_paths(&mut checkout).unwrap(), [""; 0]);
}
