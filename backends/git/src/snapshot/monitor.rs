//! Detects whether the user's checkout still equals a snapshot. Writes no object.

use std::collections::BTreeMap;

use gix::bstr::BString;

use super::trees::{Leaves, Overlay, get_empty_tree, list_leaves};
use super::{Snapshot, SnapshotStore};
use crate::{Error, Result, Revision};

/// Whether [`SnapshotMonitor::has_changed`] may reuse the previous scan of the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScanMode {
    /// Reuses a scan of 5,000 or more files for 20 times its duration, and for at most 5 s.
    Throttled,
    /// Always scans the files.
    Full,
}

/// Compares the checkout with one snapshot. It shares the cached metadata and the latest scan of its store.
pub struct SnapshotMonitor {
    store: SnapshotStore,
    snapshot: Snapshot,
    expected: Option<ExpectedState>,
}

/// The result that a scan has if the checkout equals the snapshot.
struct ExpectedState {
    /// The revision to which `overlay` is relative.
    head: Option<Revision>,
    overlay: Overlay,
    digests: Leaves,
    project_files: Leaves,
}

impl SnapshotStore {
    /// Reads nothing until [`SnapshotMonitor::has_changed`] is called.
    pub fn create_monitor(&self, snapshot: &Snapshot) -> SnapshotMonitor {
        SnapshotMonitor { store: self.clone(), snapshot: snapshot.clone(), expected: None }
    }
}

impl SnapshotMonitor {
    /// Whether the files or the `HEAD` commit of the checkout differ from the snapshot now.
    ///
    /// Both modes check `HEAD` and the metadata of the index file. A commit that changes only exempt files, a switch to
    /// another branch at the same commit, and `git add` are not changes.
    pub fn has_changed(&mut self, mode: ScanMode) -> Result<bool> {
        let head = self.store.repository().map(|source| source.read_head_state()).transpose()?.unwrap_or_default();
        if self.expected.as_ref().is_none_or(|expected| expected.head != head.revision) {
            self.expected = match self.compute_expected_state(head.revision) {
                // Garbage collection has removed a tree of the snapshot, so equality cannot be established.
                Err(Error::Gix(_)) => None,
                expected => expected?,
            };
        }
        let Some(expected) = &self.expected else { return Ok(true) };
        let actual = self.store.read_checkout_state(head, mode)?;
        Ok(self.has_difference(&expected.overlay, &actual.files.overlay)
            || self.has_difference(&expected.digests, &actual.files.digests)
            || self.has_difference(&expected.project_files, &actual.project_files))
    }

    /// Returns `None` if `head` alone is a change.
    fn compute_expected_state(&self, head: Option<Revision>) -> Result<Option<ExpectedState>> {
        if self.snapshot.tree.0.kind() != self.store.get_hash_kind() {
            return Ok(None);
        }
        let private = self.store.open_private_repository()?;
        let get_tree = |head: Option<Revision>| head.map_or_else(|| get_empty_tree(&private), |head| head.tree);
        if head != self.snapshot.head {
            let committed = private.diff_trees(get_tree(self.snapshot.head), get_tree(head))?;
            if committed.is_empty() || committed.iter().any(|change| !self.store.exempt_paths().contains(&change.path))
            {
                return Ok(None);
            }
        }
        let differences = private.diff_trees(get_tree(head), self.snapshot.tree)?;
        Ok(Some(ExpectedState {
            head,
            overlay: differences.into_iter().map(|difference| (difference.path, difference.new)).collect(),
            digests: list_leaves(&private, self.snapshot.digest_tree)?,
            project_files: list_leaves(&private, self.snapshot.project_tree)?,
        }))
    }

    fn has_difference<T: PartialEq>(&self, expected: &BTreeMap<BString, T>, actual: &BTreeMap<BString, T>) -> bool {
        let is_compared = |(path, _): &(&BString, &T)| !self.store.exempt_paths().contains(path);
        expected.iter().filter(is_compared).ne(actual.iter().filter(is_compared))
    }
}
