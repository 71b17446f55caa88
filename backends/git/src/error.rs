//! The errors of this crate, and their classification into recoverable and fatal.
//!
//! Messages are stored in journals, and a repair's prompt can quote them.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use dw_ir::Failure;
use dw_ir::message_format::format_name_list;
use gix::bstr::BString;

use crate::Id;
use crate::precondition_error::PreconditionError;

/// The result of every fallible function in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// A failed Git operation. Paths of type [`BString`] are relative to the root of the checkout.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file in a worktree could not be read while its candidate was captured.
    #[error("cannot read {}: {source}", path.display())]
    UnreadableCandidateFile {
        /// Absolute path of the file or directory.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
    /// A worker changed paths that none of its ownership globs match.
    #[error("the worker changed {}, outside its ownership of {}", format_name_list(paths), format_name_list(globs))]
    OutsideOwnership {
        /// The changed paths that no glob matches.
        paths: Vec<BString>,
        /// The rendered `ownership` globs.
        globs: Vec<String>,
    },
    /// A worktree has changes that a tree object cannot represent.
    #[error("cannot commit {}: {reason}", format_name_list(paths))]
    Uncommittable {
        /// Every path to which `reason` applies.
        paths: Vec<BString>,
        /// The first reason found; other paths may have other reasons.
        reason: UncommittableReason,
    },
    /// A tree failed Git's validation, for example because it has an entry named `git~1`.
    #[error("{}", format_error_chain(.0))]
    InvalidTree(#[source] gix::Error),
    /// A worktree differs from the tree that it was required to contain.
    #[error("the worktree changed {when}, in {}", format_name_list(paths))]
    WorktreeChanged {
        /// The phrase that the caller passed to [`Checkout::require_tree`](crate::Checkout::require_tree).
        when: String,
        /// The paths that differ.
        paths: Vec<BString>,
    },
    /// A status scan stopped at its limit of 200,000 untracked files.
    #[error("more than 200,000 files are neither tracked nor ignored, such as `{example}`")]
    TooManyUntrackedFiles {
        /// The path at which the scan exceeded the limit.
        example: BString,
    },
    /// A change conflicts with changes that are already on the integration branch.
    #[error(
        "the change overlaps that of {} in {}, and neither saw the other's work; it is kept on the branch {task_branch}",
        if call_ids.is_empty() { "another writer".to_owned() } else { format_name_list(call_ids) },
        format_name_list(paths)
    )]
    OverlappingChanges {
        /// The calls that changed one of `paths`, sorted. Empty if none could be identified.
        call_ids: Vec<String>,
        /// The conflicting paths.
        paths: Vec<BString>,
        /// The branch that holds the change, without `refs/heads/`.
        task_branch: String,
    },

    /// A directory is outside any repository, or in a bare one.
    #[error("{} is not inside a Git checkout", directory.display())]
    NotInCheckout {
        /// Canonical path at which discovery started.
        directory: PathBuf,
    },
    /// The Git directory that a run recorded does not exist.
    #[error("the repository {} was moved or deleted", common_dir.display())]
    RepositoryMissing {
        /// The recorded [`Repository::common_dir`](crate::Repository::common_dir).
        common_dir: PathBuf,
    },
    /// The user's checkout does not allow a run to change files.
    #[error("cannot change files in {}: {source}", root.display())]
    Precondition {
        /// Root directory of the checkout.
        root: PathBuf,
        /// The first precondition that failed.
        source: PreconditionError,
    },
    /// The checkout or a revision cannot be the input of a run.
    #[error(transparent)]
    Snapshot(#[from] crate::snapshot::SnapshotError),
    /// A branch that must move is checked out in a worktree that the run does not control.
    #[error(
        "the branch `{branch}` is checked out in {}; switch that checkout to another branch, then resume",
        worktree.display()
    )]
    BranchCheckedOut {
        /// Name without `refs/heads/`.
        branch: String,
        /// Root directory of that worktree.
        worktree: PathBuf,
    },
    /// Another process moved or deleted the integration branch.
    #[error(
        "the integration branch was {} outside the run; to go on, put it back with `git branch -f {branch} {expected}`",
        actual.map_or("deleted".to_owned(), |actual| format!("moved to {}", actual.to_short_hex()))
    )]
    IntegrationBranchMoved {
        /// Name without `refs/heads/`.
        branch: String,
        /// The commit that the run last published.
        expected: Id,
        /// The current target, or `None` if the branch does not exist.
        actual: Option<Id>,
    },
    /// A worktree that the run created has no entry in the repository.
    #[error("Git does not list the worktree {}", root.display())]
    UnregisteredWorktree {
        /// Root directory of the worktree.
        root: PathBuf,
    },
    /// The path of a new worktree is a non-empty directory that the run did not create.
    #[error("{} is not a worktree of this repository; move it away, then resume", root.display())]
    WorktreePathOccupied {
        /// The directory, which is left unchanged.
        root: PathBuf,
    },
    /// Two paths of a tree name the same file, for example on a case-insensitive file system.
    #[error("this file system cannot tell {} from another name in the tree", format_name_list(paths))]
    PathCollision {
        /// The paths that could not be written.
        paths: Vec<BString>,
    },
    /// A string is not 40 or 64 hexadecimal digits.
    #[error("`{hex}` is not a Git object id")]
    InvalidObjectId {
        /// The string, from a journal or from the output of `git`.
        hex: String,
        /// The decoder's error.
        source: gix::Error,
    },
    /// The `git` program could not be started.
    #[error("cannot run `git`: {0}")]
    SpawnGit(#[source] io::Error),
    /// The `git` program did not exit with status 0.
    #[error(
        "`git {subcommand}` failed: {}",
        stderr.lines().next().map_or_else(|| status.to_string(), |line| line.trim_start_matches("fatal: ").to_owned())
    )]
    GitFailed {
        /// The first argument, such as `update-ref`.
        subcommand: String,
        /// Reported only if `stderr` is empty.
        status: ExitStatus,
        /// The complete standard error, of which the message quotes the first line.
        stderr: String,
    },
    /// The gix library failed to read or write the repository.
    #[error("{}", format_error_chain(.0))]
    Gix(#[from] gix::Error),
    /// A file system operation failed.
    #[error("{}: {source}", path.display())]
    File {
        /// The file or directory that was accessed.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
}

/// Why a path in a worktree cannot be stored in a tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum UncommittableReason {
    /// The files of a submodule differ from its recorded commit.
    #[error("edits inside a submodule belong to another repository")]
    Submodule,
    /// An untracked directory has its own `.git`.
    #[error("a nested repository would become a submodule with its files left out")]
    NestedRepository,
    /// The line-ending or encoding conversion failed with this message. Paths are grouped by it.
    #[error("{0}")]
    Conversion(String),
    /// The file has a `filter` attribute, and its contents differ from the stored blob.
    #[error("a file with a `filter` attribute, as Git LFS sets, needs a program that is never run")]
    Filter,
}

impl Error {
    /// Whether the error concerns only one change, so that the rest of the run may continue. Every other error is fatal.
    pub fn is_recoverable(&self) -> bool {
        match self {
            Self::UnreadableCandidateFile { .. }
            | Self::OutsideOwnership { .. }
            | Self::Uncommittable { .. }
            | Self::InvalidTree(_)
            | Self::WorktreeChanged { .. }
            | Self::TooManyUntrackedFiles { .. }
            | Self::OverlappingChanges { .. } => true,
            Self::NotInCheckout { .. }
            | Self::RepositoryMissing { .. }
            | Self::Precondition { .. }
            | Self::Snapshot(_)
            | Self::BranchCheckedOut { .. }
            | Self::IntegrationBranchMoved { .. }
            | Self::UnregisteredWorktree { .. }
            | Self::WorktreePathOccupied { .. }
            | Self::PathCollision { .. }
            | Self::InvalidObjectId { .. }
            | Self::SpawnGit(_)
            | Self::GitFailed { .. }
            | Self::Gix(_)
            | Self::File { .. } => false,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        if error.is_recoverable() { Self::failed(error.to_string()) } else { Self::fatal(error.to_string()) }
    }
}

/// Joins the messages of `error` and of its causes with `: `.
pub(crate) fn format_error_chain(error: &gix::Error) -> String {
    error.iter_errors().map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub(crate) trait IoResultExt<T> {
    /// Converts an I/O error into [`Error::File`].
    fn with_path(self, path: &Path) -> Result<T>;
}

impl<T> IoResultExt<T> for io::Result<T> {
    fn with_path(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::File { path: path.to_owned(), source })
    }
}
