//! The refusals that precede a run that changes files.

use std::path::PathBuf;

use dw_ir::message_format::format_name_list;
use gix::bstr::BString;

/// Why a run may not change files in the user's checkout.
#[derive(Debug, thiserror::Error)]
pub enum PreconditionError {
    /// This directory for the run's worktrees is below the root of the checkout.
    #[error("the worktrees would be inside it, in {}; move CODEX_HOME", .0.display())]
    WorktreesInsideCheckout(PathBuf),
    /// Git cannot have both `refs/heads/codex-dw` and refs below `refs/heads/codex-dw/`.
    #[error("its branch `codex-dw` leaves no room for branches below `codex-dw/`; rename it")]
    BranchNameConflict,
    /// `HEAD` names a branch that does not exist.
    #[error("its branch has no commit yet; create one")]
    UnbornBranch,
    /// `HEAD` names a commit instead of a branch.
    #[error("HEAD is detached; switch to a branch, or pass `--base HEAD`")]
    DetachedHead,
    /// `git status` lists these paths.
    #[error(
        "the checkout is not clean; commit or stash {}, or leave the changes out of the run with `--base HEAD`",
        format_name_list(.0)
    )]
    UncommittedChanges(Vec<BString>),
}
