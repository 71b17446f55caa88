//! Checks that a run may change files in the user's repository. The checks write nothing.

use std::path::Path;

use crate::repository::shorten_ref_name;
use crate::{Baseline, CheckoutMonitor, Error, PreconditionError, Repository, Result, Revision};

impl CheckoutMonitor {
    /// Checks every precondition of a new run, and returns the current branch and revision.
    ///
    /// `worktree_directory` is the directory that will contain the run's worktrees. It need not exist.
    pub fn create_baseline(&mut self, worktree_directory: &Path) -> Result<Baseline> {
        let repository = self.repository().clone();
        let head = repository.read_head_state()?;
        let base = head.revision.ok_or_else(|| repository.create_error(PreconditionError::UnbornBranch))?;
        // The refusals below offer `--base HEAD`, so the preconditions of that option are checked first.
        let baseline = repository.create_baseline_at(base, worktree_directory)?;
        if head.branch.is_none() {
            return Err(repository.create_error(PreconditionError::DetachedHead));
        }
        let dirty_paths = self.list_uncommitted_paths(base)?;
        if !dirty_paths.is_empty() {
            return Err(repository.create_error(PreconditionError::UncommittedChanges(dirty_paths)));
        }
        Ok(baseline)
    }
}

impl Repository {
    /// Checks the preconditions of a new run that starts from `base`. The checkout may be dirty, detached or on any branch.
    ///
    /// `worktree_directory` is the directory that will contain the run's worktrees. It need not exist.
    pub fn create_baseline_at(&self, base: Revision, worktree_directory: &Path) -> Result<Baseline> {
        let existing_ancestor = worktree_directory.ancestors().find_map(|path| path.canonicalize().ok());
        if existing_ancestor.is_some_and(|path| path.starts_with(self.root())) {
            return Err(self.create_error(PreconditionError::WorktreesInsideCheckout(worktree_directory.to_owned())));
        }
        if self.find_ref("refs/heads/codex-dw")?.is_some() {
            return Err(self.create_error(PreconditionError::BranchNameConflict));
        }
        self.require_blobs(base)?;
        let head = self.read_head_state()?;
        let branch = head.branch.as_deref().filter(|_| head.revision == Some(base)).map(shorten_ref_name);
        Ok(Baseline { branch: branch.map_or_else(|| base.commit.to_short_hex(), str::to_owned), base })
    }

    fn create_error(&self, source: PreconditionError) -> Error {
        Error::Precondition { root: self.root().to_owned(), source }
    }
}
