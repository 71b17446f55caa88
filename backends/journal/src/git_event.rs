//! The records about a run's candidates and branches. Existing variants and fields never change.

use std::path::PathBuf;

use dw_git::{Baseline, BranchUpdate, Id, Revision, Verified};
use serde::{Deserialize, Serialize};

/// The `data` of a record whose type is `git`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum GitEvent {
    /// The repository's preconditions hold, and the integration branch is about to be created.
    Started {
        /// The root of the user's checkout.
        repository_root: PathBuf,
        /// The Git directory that all worktrees share.
        common_dir: PathBuf,
        /// The branch and commit that the run builds on.
        baseline: Baseline,
        /// The directory that holds the run's worktrees.
        worktree_root: PathBuf,
    },
    /// The revision that a script's request was given.
    #[serde(rename = "sight")]
    ScriptView {
        /// The request's id.
        key: String,
        /// `None` for the base.
        revision: Option<Revision>,
        /// Whether a writer was running, so that the revision depended on completion order.
        #[serde(rename = "isTimed")]
        is_timing_dependent: bool,
    },
    /// A mutating command is about to run. Discards the command's earlier output and change.
    CommandAssigned(Assignment),
    /// The change of a mutating command is integrated.
    CommandIntegrated,
    /// A worker's edits were captured as a tree, or the checks amended that tree.
    Candidate {
        /// The candidate's tree.
        tree: Id,
        /// The paths that differ from the parent commit.
        paths: Vec<String>,
        /// The hash of the `verification.commands` that are about to check the candidate.
        checks_hash: String,
        /// The hash of the `runtime.setup` commands of the candidate's worktree.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        setup_hash: Option<String>,
        /// The ignored paths that the worker created or modified, which the verifier is told.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        ignored_paths: Vec<String>,
        /// Whether `tree` includes files that the setup or the checks modified. It is not amended a second time.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_amended: bool,
    },
    /// A worker's change was rejected.
    Rejected(Rejection),
    /// An accepted candidate's commit is written, and the task branch is about to move to it.
    Verified(Verified),
    /// The commits of an update are written, and the integration branch is about to move.
    Integrating(BranchUpdate),
    /// The integration branch moved.
    Integrated,
    /// This execution was started from an agent session, which may review the integrated changes.
    Reviewer {
        /// The session's thread id.
        session_id: String,
    },
}

/// Why a worker's change was not accepted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rejection {
    /// The text that a repair is given.
    pub reason: String,
    /// The files that a repair starts from. `None` in a journal of release 0.3 if no candidate could be captured.
    pub tree: Option<Id>,
}

/// The workspace of a worker.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Assignment {
    /// The workspace's name.
    pub workspace_key: String,
    /// The worker's working directory.
    pub worktree_path: PathBuf,
    /// The task branch, without `refs/heads/`.
    pub branch: String,
}
