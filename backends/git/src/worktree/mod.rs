//! Creates, reopens and recycles the linked worktrees of a run.
//!
//! No edit is discarded. Before a reset, edits are committed under a recovery ref. A worktree whose edits cannot be
//! committed is moved to `kept/` in the run's worktree directory.

mod checkout;
mod name;
mod registry;

pub use self::checkout::{Checkout, Marker};
pub use self::name::WorktreeName;
use crate::repository::run_git;
use crate::{Error, Id, Result, Revision, Workspace};

impl Workspace {
    /// Opens the worktree that an earlier execution left, without changing it. `None` if it is absent or incomplete.
    pub fn open_worktree(&self, name: &WorktreeName) -> Result<Option<Checkout>> {
        Checkout::open(self, name.clone())
    }

    /// Returns the worktree `name`, with `HEAD` at `head` and the files of `tree`.
    ///
    /// `reusable` is the existing worktree of that name, or a worktree of another name that is no longer needed. The
    /// latter is moved, and loses its markers and the ignored files that were not provisioned.
    pub fn check_out(
        &self,
        name: &WorktreeName,
        head: Revision,
        tree: Id,
        reusable: Option<Checkout>,
    ) -> Result<Checkout> {
        if let Some(mut checkout) = reusable {
            match checkout.reset(name.clone(), head, tree) {
                Ok(()) => return Ok(checkout),
                Err(error) if error.is_recoverable() || matches!(error, Error::File { .. }) => {
                    self.archive_worktree(&checkout, &error)?;
                }
                Err(error) => return Err(error),
            }
        }
        let mut checkout = Checkout::create(self, name.clone(), head)?;
        if tree != head.tree {
            checkout.reset(name.clone(), head, tree)?;
        }
        Ok(checkout)
    }

    /// Detaches a worktree that could not be reset and moves it to `kept/NAME-N`, which frees its path and its branch.
    fn archive_worktree(&self, checkout: &Checkout, reset_error: &Error) -> Result<()> {
        let name = checkout.name().0.replace('/', "-");
        let mut destinations = (1..).map(|number| self.directory().join(format!("kept/{name}-{number}")));
        let destination = destinations.find(|path| !path.exists()).unwrap_or_default();
        tracing::warn!(
            "keeping the worktree {} in {}: {reset_error}",
            checkout.path().display(),
            destination.display()
        );
        let git_dir = self.require_git_dir(checkout.path())?;
        run_git(&git_dir, &[&"update-ref", &"--no-deref", &"HEAD", &checkout.head().commit.to_string()])?;
        self.move_worktree(checkout.path(), &destination)
    }
}
