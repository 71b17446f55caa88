//! Records the files that a run reads, detects changes to them, and checks them out into disposable worktrees.
//!
//! Every object, ref and worktree is written below the store's directory. The user's repository is only read.
//!
//! The tree of a [`Snapshot`] equals the result of `git add -A; git write-tree`, with these exceptions:
//! - An exempt file has its staged contents, and is absent if it is untracked.
//! - A nested repository, or a submodule with uncommitted changes, is a directory of files instead of a commit id.
//! - A changed file with a `filter` attribute has its unfiltered contents.
//! - An unreadable file, or an untracked or filtered file larger than [`MAX_COPIED_FILE_BYTES`], is a symbolic link to
//!   the checkout's file. A separate tree has its digest.

mod changed_paths;
mod error;
mod file_reader;
mod git_state;
mod monitor;
mod private_repository;
mod project_files;
mod scan_index;
mod scanner;
mod store;
mod trees;
mod worktrees;

use serde::{Deserialize, Serialize};

pub use self::changed_paths::ChangedPaths;
pub use self::error::SnapshotError;
pub use self::file_reader::MAX_COPIED_FILE_BYTES;
pub use self::monitor::{ScanMode, SnapshotMonitor};
pub use self::project_files::is_codex_path;
pub use self::store::SnapshotStore;
use crate::{Id, Revision};

/// The files of a checkout or of a commit. Journals store this type.
///
/// Snapshots that differ only in `HEAD` or in exempt files are unequal, so use [`SnapshotStore::list_changed_paths`] to
/// compare files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    tree: Id,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    head: Option<Revision>,
    /// The full ref name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    branch: Option<String>,
    /// The tree of the ignored Codex files, or `None` if there are none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    project_tree: Option<Id>,
    /// The tree with a digest for each file that was not copied, or `None` if there are none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    digest_tree: Option<Id>,
    /// A hash of the refs and of the staged changes. `None` outside Git, and for a commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    git_state_hash: Option<String>,
}

impl Snapshot {
    /// The tree of the files that Git does not ignore.
    pub fn tree(&self) -> Id {
        self.tree
    }

    /// `None` outside Git, and on a branch with no commit.
    pub fn head(&self) -> Option<Revision> {
        self.head
    }

    /// Whether `other` has the same refs, current branch and staged changes.
    pub fn has_same_git_state(&self, other: &Self) -> bool {
        (&self.branch, &self.git_state_hash) == (&other.branch, &other.git_state_hash)
    }

    /// The current branch without `refs/heads/`. `None` outside Git, and if `HEAD` is detached.
    pub fn branch(&self) -> Option<&str> {
        self.branch.as_deref().map(crate::repository::shorten_ref_name)
    }
}
