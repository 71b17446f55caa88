//! Reverts what a command wrote in a worktree. Unlike a reset, it saves nothing under a recovery ref.

use std::collections::BTreeSet;

use gix::bstr::BStr;

use crate::indexed_directory::EditMode;
use crate::paths::{join_path, remove_path};
use crate::status_scan::StatusScan;
use crate::{Checkout, Id, Result};

/// Reverting a `.gitignore` can reveal files that it ignored, which the next pass removes.
const MAX_PASSES: usize = 4;

impl Checkout {
    /// Makes the files that are not ignored equal `tree`. Call [`Self::provision`] afterwards, as after a check-out.
    pub fn discard_changes(&mut self, tree: Id) -> Result<()> {
        self.restore_tree(tree, &|_| false).map(drop)
    }

    /// Writes the tree of the worktree's edits, without those that cannot be committed. Returns the tree of `HEAD` if a
    /// file cannot be read or Git forbids its name.
    pub fn snapshot_committable_tree(&mut self) -> Id {
        let repository = self.repository().clone();
        let scan = self.scan_changes();
        let edits =
            scan.and_then(|scan| self.get_directory_mut().collect_edits(&repository, &scan, EditMode::WriteBlobs));
        edits.and_then(|edits| repository.edit_tree(self.head().tree, &edits.differences)).unwrap_or(self.head().tree)
    }

    /// As [`Self::discard_changes`], but keeps the modification of each file of `tree` for which `should_keep` returns
    /// `true`. Returns the tree that the worktree then has.
    pub(crate) fn restore_tree(&mut self, mut tree: Id, should_keep: &dyn Fn(&BStr) -> bool) -> Result<Id> {
        let (repository, head) = (self.repository().clone(), self.head().tree);
        for _ in 0..MAX_PASSES {
            let mut scan = self.scan_changes()?;
            let (actual, has_extra_files) = self.compare_with_tree(&mut scan, tree)?;
            let mut modifications = repository.diff_trees(tree, actual)?;
            modifications.retain(|it| it.old.is_some() && it.new.is_some() && should_keep(it.path.as_ref()));
            tree = repository.edit_tree(tree, &modifications)?;
            if tree == actual && !has_extra_files {
                return Ok(tree);
            }
            // A worktree without an index file is incomplete, so a crash from here on causes a new checkout.
            let directory = self.get_directory_mut();
            remove_path(directory.index.path())?;
            scan.nested_repositories.iter().try_for_each(|path| remove_path(&join_path(&directory.root, path)))?;
            directory.switch_tree(&repository, &scan, &repository.diff_trees(head, tree)?)?;
            directory.update_index(&repository.diff_trees(tree, head)?);
            directory.write_index()?;
        }
        self.require_tree(tree, "while a command's changes were reverted").map(|()| tree)
    }

    /// Returns the tree of the files that `tree` or `HEAD` has, and whether `scan` found a change that this tree does
    /// not represent. Other untracked files are not read.
    fn compare_with_tree(&mut self, scan: &mut StatusScan, tree: Id) -> Result<(Id, bool)> {
        let (repository, head) = (self.repository().clone(), self.head().tree);
        let changed_paths: BTreeSet<_> = repository.diff_trees(head, tree)?.into_iter().map(|it| it.path).collect();
        let mut extra_files: Vec<_> = scan.untracked.extract_if(.., |path| !changed_paths.contains(path)).collect();
        let edits = self.get_directory_mut().collect_edits(&repository, scan, EditMode::WriteBlobs)?;
        let has_extra_files = !(extra_files.is_empty()
            && edits.unconvertible.is_empty()
            && scan.nested_repositories.is_empty()
            && scan.populated_submodules.is_empty());
        scan.untracked.append(&mut extra_files);
        Ok((repository.edit_tree(head, &edits.differences)?, has_extra_files))
    }
}
