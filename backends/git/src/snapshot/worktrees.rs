//! Checks snapshots out into disposable worktrees of the private repository.

use std::fs;
use std::path::PathBuf;

use super::git_state::GitState;
use super::trees::write_tree;
use super::{Snapshot, SnapshotStore};
use crate::error::IoResultExt;
use crate::paths::remove_path;
use crate::provision::{complete_tracked_files, get_staging_path};
use crate::{Checkout, Error, Result, Revision, Workspace, WorktreeName};

impl SnapshotStore {
    /// Returns the worktree `name`, which may be any string, with the files of `revision` or else of `snapshot`.
    ///
    /// Without `revision`, Git shows the branch and the staged and unstaged changes that the checkout had. With it,
    /// `HEAD` is detached at `revision`. All worktrees of the store share the refs of the latest `snapshot` argument.
    ///
    /// `reusable` is an earlier result that is no longer needed. Its edits are discarded.
    pub fn check_out(
        &self,
        name: &str,
        snapshot: &Snapshot,
        revision: Option<Revision>,
        reusable: Option<Checkout>,
    ) -> Result<Checkout> {
        let private = self.open_private_repository()?;
        let state = GitState::new(self.directory(), snapshot);
        {
            let _guard = self.lock_directory();
            state.restore_refs(&private)?;
        }
        let full_tree = revision.map_or(snapshot.tree, |revision| revision.tree);
        // The sparse checkout of a partial clone has no file for a blob that was not fetched.
        let is_partial_clone = self.repository().is_some_and(|source| source.is_partial_clone());
        let omitted_paths = if is_partial_clone { private.find_missing_blobs(full_tree)? } else { Vec::new() };
        let tree = write_tree(&private, full_tree, &omitted_paths.iter().map(|path| (path.clone(), None)).collect())?;
        // `Checkout::head` has exactly the files of the worktree, so that a status scan reports only later edits.
        let head = match revision.or(snapshot.head).filter(|head| head.tree == tree) {
            Some(head) => head,
            None => private.write_root_commit(tree, "codex-dw: snapshot")?,
        };
        let workspace = Workspace::new(private.clone(), "snapshot", &self.get_worktree_directory(), head)?;
        let name = WorktreeName(WorktreeName::task(name).0.replace('/', "-"));
        let reusable = reusable.map(discard_unless_resettable).transpose()?.flatten();
        if reusable.as_ref().is_none_or(|reusable| *reusable.name() != name) {
            remove_path(&workspace.worktree_path(&name))?;
        }
        let mut checkout = workspace.check_out(&name, head, tree, reusable)?;
        // Supplying filtered files replaces the index file, so it must precede the restoration of the staged changes.
        let staging_path = get_staging_path(checkout.path());
        complete_tracked_files(&private, checkout.get_directory_mut(), self.root(), &staging_path)?;
        let git_dir = checkout.get_directory_mut().get_git_dir().to_owned();
        state.restore_worktree(&private, &git_dir, revision, &omitted_paths)?;
        // A tree cannot record a working directory that is empty or ignored.
        let relative_directory = self.working_directory().strip_prefix(self.root()).unwrap_or("".as_ref());
        let working_directory = checkout.path().join(relative_directory);
        fs::create_dir_all(&working_directory).with_path(&working_directory)?;
        Ok(checkout)
    }

    /// The root-relative paths, sorted, that Git does not ignore and that have changed in `checkout` since
    /// [`Self::check_out`] returned it. If some changes cannot be stored in a tree, lists only those.
    pub fn list_modified_paths(&self, checkout: &mut Checkout) -> Result<Vec<String>> {
        let paths = match checkout.require_tree(checkout.head().tree, "") {
            Ok(()) => Vec::new(),
            Err(Error::WorktreeChanged { paths, .. } | Error::Uncommittable { paths, .. }) => paths,
            Err(Error::TooManyUntrackedFiles { example }) => vec![example],
            Err(error) => return Err(error),
        };
        checkout.invalidate_snapshot();
        Ok(paths.iter().map(ToString::to_string).collect())
    }

    /// Removes every worktree of the store, including those of a process that crashed. Snapshots remain valid.
    pub fn remove_worktrees(&self) -> Result<()> {
        remove_path(&self.get_worktree_directory())?;
        remove_path(&self.get_private_git_dir().join("worktrees"))
    }

    fn get_worktree_directory(&self) -> PathBuf {
        self.directory().join("worktrees")
    }
}

/// Removes a worktree whose edits cannot be stored in a tree, which [`Workspace::check_out`] would keep on disk.
fn discard_unless_resettable(mut checkout: Checkout) -> Result<Option<Checkout>> {
    if checkout.snapshot_tree().is_ok() {
        return Ok(Some(checkout));
    }
    let git_dir = checkout.get_directory_mut().get_git_dir().to_owned();
    checkout.workspace().remove_worktree(checkout.path(), &git_dir).map(|()| None)
}
