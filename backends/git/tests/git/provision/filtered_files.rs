//! Tests files with a `filter` attribute, whose program the runner never starts.

use super::{Provisioner, rerun_without_root};
use crate::fixture::assert_recoverable_error;

const TRACK_LFS_FILES: &str =
    "git lfs install --local; git lfs track '*.bin'; echo first > a.bin; echo second > b.bin; echo third > c.bin";

#[test]
fn a_filtered_file_is_copied_only_if_the_checkout_has_not_modified_it() {
    let provisioner = Provisioner::new(
        "git config filter.rot.clean 'touch $(git rev-parse --git-dir)/ran; tr a-z n-za-m'; echo '*.rot filter=rot' > .gitattributes
        echo plain | tee a.rot b.rot > c.rot; touch -t 200101010000 *.rot",
        "echo edits > b.rot; echo stage > c.rot; git add c.rot; rm .git/ran",
    );
    let mut checkout = provisioner.check_out("unit", None);
    assert_eq!(provisioner.run_in(&checkout, "cat *.rot | xargs; touch a.rot"), "plain cynva cynva");
    assert_eq!(checkout.snapshot_tree().unwrap(), provisioner.run.base.tree);
    let mut checkout = provisioner.check_out("recycled", Some(checkout));
    assert_eq!(provisioner.run_in(&checkout, "cat a.rot; echo other > a.rot"), "plain");
    assert_recoverable_error(checkout.snapshot_tree(), &["a.rot", "`filter` attribute"]);
    assert_eq!(provisioner.project.run_shell("find .git -name ran"), "");
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_files_come_from_the_object_store_or_the_checkout() {
    let remove_objects = "for file in b.bin c.bin; do find .git/lfs/objects -name $(git show HEAD:$file | sed -n 's/.*sha256://p') -delete; done";
    let provisioner = Provisioner::new(TRACK_LFS_FILES, &format!("{remove_objects}; echo wrong | tee a.bin > c.bin"));
    let mut checkout = provisioner.check_out("unit", None);
    assert_eq!(
        provisioner.run_in(&checkout, "cat a.bin b.bin; head -c 7 c.bin; touch a.bin"),
        "first\nsecond\nversion"
    );
    provisioner.assert_unchanged(&mut checkout);
    let mut checkout = provisioner.check_out("recycled", Some(checkout));
    assert_eq!(provisioner.run_in(&checkout, "cat a.bin; echo FIRST > a.bin"), "first");
    assert_recoverable_error(checkout.snapshot_tree(), &["a.bin", "`filter` attribute"]);
}

#[test]
#[ignore = "needs git-lfs"]
fn a_touched_lfs_file_is_unchanged_in_the_checkout_and_in_its_snapshot() {
    let provisioner = Provisioner::new(TRACK_LFS_FILES, "touch -t 200101010000 a.bin");
    provisioner.project.create_baseline().unwrap();
    provisioner.project.run_shell("echo staged > README.md; git add README.md; echo edited > b.bin");
    let checkout = provisioner.check_out_snapshot();
    assert_eq!(
        provisioner.run_in(&checkout, "git status --porcelain; cat *.bin | xargs"),
        "M  README.md\n M b.bin\nfirst edited third"
    );
}

#[test]
#[ignore = "needs git-lfs"]
fn git_works_on_lfs_files_when_the_repository_is_read_only() {
    if rerun_without_root() {
        return;
    }
    let provisioner = Provisioner::new(TRACK_LFS_FILES, "");
    let checkout = provisioner.check_out("unit", None);
    provisioner.project.run_shell("chmod -R a-w .git");
    let script = "export TMPDIR=$PWD/..; touch a.bin; echo edited > b.bin; git status --porcelain; git diff --name-only
        git cat-file --filters HEAD:c.bin";
    assert_eq!(provisioner.run_in(&checkout, script), " M b.bin\nb.bin\nthird");
    provisioner.project.run_shell("chmod -R u+w .git");
}

#[test]
#[ignore = "needs git-crypt"]
fn git_crypt_files_are_decrypted_and_touching_them_changes_nothing() {
    let provisioner = Provisioner::new(
        r"git-crypt init; git-crypt init -k team; echo secret > a.key; seq 2000 > b.key
        printf 'a.key filter=git-crypt diff=git-crypt\nb.key filter=git-crypt-team\n' > .gitattributes",
        "touch -t 200101010000 *.key",
    );
    provisioner.project.create_baseline().unwrap();
    let snapshot_checkout = provisioner.check_out_snapshot();
    assert_eq!(provisioner.run_in(&snapshot_checkout, "git status --porcelain; cat a.key"), "secret");
    let mut checkout = provisioner.check_out("unit", None);
    assert_eq!(provisioner.run_in(&checkout, "cat a.key; tail -n 1 b.key; touch *.key"), "secret\n2000");
    provisioner.assert_unchanged(&mut checkout);
    // `git-crypt diff` prints nothing for a plaintext that is shorter than its 22-byte header.
    let script = "seq 20 >> a.key; git diff | tail -n 1; echo SECRET > a.key";
    assert_eq!(provisioner.run_in(&checkout, script), "+20");
    assert_recoverable_error(checkout.snapshot_tree(), &["a.key", "`filter` attribute"]);
    provisioner.project.run_shell("echo SECRET > a.key");
    assert!(provisioner.project.create_baseline().is_err());
}
