//! Lists the paths at which two snapshots differ, including the paths inside submodules.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gix::bstr::BString;
use gix::objs::tree::EntryKind;

use super::trees::{Leaves, diff_leaves, get_empty_tree, list_leaves};
use super::{Snapshot, SnapshotStore};
use crate::exempt_paths::ExemptPaths;
use crate::paths::{join_path, join_relative_path};
use crate::repository::{Difference, TreeLeaf};
use crate::{Error, Id, Repository, Result};

/// The result of [`SnapshotStore::list_changed_paths`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangedPaths {
    /// The root-relative paths, sorted. Empty if the snapshots have the same files.
    Listed(Vec<String>),
    /// The snapshots differ, but an object of one of them no longer exists, for example after `git gc`. Any path may
    /// have changed.
    Unknown,
}

impl SnapshotStore {
    /// Includes the ignored Codex files, and excludes the exempt paths. `old` may come from an earlier process.
    pub fn list_changed_paths(&self, old: &Snapshot, new: &Snapshot) -> Result<ChangedPaths> {
        if [old, new].iter().any(|snapshot| snapshot.tree.0.kind() != self.get_hash_kind()) {
            return Ok(ChangedPaths::Unknown);
        }
        let paths = match self.diff_snapshots(&self.open_private_repository()?, old, new) {
            Err(Error::Gix(error)) => {
                tracing::debug!("cannot compare the snapshots {} and {}: {error}", old.tree, new.tree);
                return Ok(ChangedPaths::Unknown);
            }
            paths => paths?,
        };
        let paths = paths.iter().filter(|path| !self.exempt_paths().contains(path));
        Ok(ChangedPaths::Listed(paths.map(ToString::to_string).collect()))
    }

    /// Splits the root-relative `paths` into those that are among the absolute `files`, which need not exist, and the rest.
    pub fn partition_paths(&self, paths: Vec<String>, files: &[PathBuf]) -> (Vec<String>, Vec<String>) {
        let files = ExemptPaths::new(self.root(), files);
        paths.into_iter().partition(|path| files.contains(path.as_bytes()))
    }

    fn diff_snapshots(&self, private: &Repository, old: &Snapshot, new: &Snapshot) -> Result<BTreeSet<BString>> {
        let list_trees = |snapshot: &Snapshot| {
            let trees = [Some(snapshot.tree), snapshot.project_tree, snapshot.digest_tree];
            trees.map(|tree| tree.unwrap_or_else(|| get_empty_tree(private)))
        };
        let mut paths = BTreeSet::new();
        for (old_tree, new_tree) in list_trees(old).into_iter().zip(list_trees(new)).filter(|(old, new)| old != new) {
            let (mut old_leaves, mut new_leaves) = (Leaves::new(), Leaves::new());
            for Difference { path, old, new } in private.diff_trees(old_tree, new_tree)? {
                old.map(|leaf| self.expand_leaf(path.clone(), leaf, &mut old_leaves)).transpose()?;
                new.map(|leaf| self.expand_leaf(path, leaf, &mut new_leaves)).transpose()?;
            }
            paths.extend(diff_leaves(&old_leaves, &new_leaves).into_keys());
        }
        Ok(paths)
    }

    /// Adds `leaf` to `leaves`. For a submodule that is checked out, adds the files of its commit instead.
    fn expand_leaf(&self, path: BString, leaf: TreeLeaf, leaves: &mut Leaves) -> Result<()> {
        let root = join_path(self.root(), &path);
        let submodule = (leaf.kind == EntryKind::Commit).then(|| Repository::discover(&root).ok()).flatten();
        match submodule.filter(|submodule| submodule.root() == root && submodule.hash_kind() == leaf.id.kind()) {
            Some(submodule) => list_leaves(&submodule, Some(submodule.find_revision(Id(leaf.id))?.tree))?
                .into_iter()
                .try_for_each(|(child, leaf)| self.expand_leaf(join_relative_path(&path, &child), leaf, leaves)),
            None => {
                leaves.insert(path, leaf);
                Ok(())
            }
        }
    }
}
