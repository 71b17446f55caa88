//! The state of a run's candidates and of its integration branch.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use dw_git::{Baseline, BranchUpdate, DiffFormat, Id, Integration, Repository, Verified, WorktreeName};
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::git_event::{Assignment, Rejection};
use crate::state::progress::Status;

/// The change of a worker or of a mutating command.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeRecord {
    /// The worker's workspace.
    #[serde(flatten)]
    pub assignment: Assignment,
    /// The candidate's tree, once it is captured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate_hash: Option<Id>,
    /// The paths in which the candidate differs from its parent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_paths: Option<Vec<String>>,
    /// The commit of the accepted candidate, if it changes anything. Set on round 0 only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Id>,
    /// Whether the integration branch contains `commit`. Set on round 0 only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub integrated: Option<bool>,
    /// The hash of the `verification.commands` that checked the candidate.
    #[serde(skip)]
    pub checks_hash: Option<String>,
    /// The hash of the `runtime.setup` commands of the candidate's worktree.
    #[serde(skip)]
    pub setup_hash: Option<String>,
    /// The ignored paths that the worker created or modified.
    #[serde(skip)]
    pub ignored_paths: Vec<String>,
    /// Whether the candidate includes files that the setup or the checks modified.
    #[serde(skip)]
    pub is_amended: bool,
    /// Whether a mutating command has completed its integration. A worker's call has a status instead.
    #[serde(skip)]
    pub is_command_complete: bool,
    /// Whether `--rerun` named a verifier or a check of the writer since the candidate was captured.
    #[serde(skip)]
    pub is_verdict_invalidated: bool,
    /// `None` until the candidate is accepted or rejected.
    #[serde(skip)]
    pub verdict: Option<Result<Verified, Rejection>>,
    /// The latest accepted change. Unlike `verdict`, it is kept while the candidate is verified again.
    #[serde(skip)]
    pub last_accepted: Option<Verified>,
}

impl From<Assignment> for ChangeRecord {
    fn from(assignment: Assignment) -> Self {
        Self {
            assignment,
            candidate_hash: None,
            changed_paths: None,
            commit: None,
            integrated: None,
            checks_hash: None,
            setup_hash: None,
            ignored_paths: Vec::new(),
            is_amended: false,
            is_command_complete: false,
            is_verdict_invalidated: false,
            verdict: None,
            last_accepted: None,
        }
    }
}

/// The repository and integration branch of a run that changes files.
#[derive(Clone, Debug)]
pub struct GitState {
    /// The root of the user's checkout.
    pub repository_root: PathBuf,
    /// The Git directory that all worktrees share.
    pub common_dir: PathBuf,
    /// The directory that held the run's worktrees when the branch was created.
    pub worktree_root: PathBuf,
    /// The branch and commit that the run builds on.
    pub baseline: Baseline,
    /// The branch's name, without `refs/heads/`.
    pub integration_branch: String,
    /// The changes on the branch. Shared with the threads that run Git operations.
    pub integration: Arc<Integration>,
    /// An update that is recorded and may not have been applied to the branch.
    pub pending_update: Option<BranchUpdate>,
    pub(crate) run_id: String,
}

impl GitState {
    /// Whether the integration branch differs from the base.
    pub fn has_changes(&self) -> bool {
        self.integration.head() != self.baseline.base
    }

    /// The difference between the base and the integration branch, as `git diff` prints it.
    pub fn compute_diff(&self, format: DiffFormat) -> dw_git::Result<Vec<u8>> {
        Repository::open(&self.common_dir)?.diff(self.baseline.base.commit, self.integration.head().commit, format)
    }
}

impl Serialize for GitState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let changes = self.integration.changes().iter().map(|integrated| integrated.change());
        let owners: BTreeMap<_, _> =
            changes.flat_map(|change| change.paths().iter().map(|path| (path, change.workspace_key()))).collect();
        let fields = json!({
            "repositoryRoot": self.repository_root.to_string_lossy(),
            "baseHead": self.baseline.base.commit,
            "activeBranch": self.baseline.branch,
            "statusPorcelain": "",
            "runKey": self.run_id,
            "worktreeRoot": self.worktree_root.to_string_lossy(),
            "runWorktreeRoot": self.worktree_root.to_string_lossy(),
            "integrationBranch": self.integration_branch,
            "integrationWorktree": WorktreeName::integration().resolve_path(&self.worktree_root).to_string_lossy(),
            "integrationHead": self.integration.head().commit,
            "integratedPaths": owners.keys().collect::<Vec<_>>(),
            "pathOwners": owners,
        });
        fields.serialize(serializer)
    }
}

/// Tells a reviewing session which range of commits a run made.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReviewArtifact {
    protocol: &'static str,
    id: String,
    review_session_id: String,
    kind: &'static str,
    repository_root: PathBuf,
    base_commit: Id,
    head_commit: Id,
    branch: String,
    run_status: Status,
    published_at: String,
}

impl ReviewArtifact {
    pub(crate) fn new(run_id: &str, git: &GitState, session_id: &str, run_status: Status, timestamp: &str) -> Self {
        Self {
            protocol: "codex-dw.review-artifact/v1",
            id: format!("{run_id}.integration"),
            review_session_id: session_id.to_owned(),
            kind: "git-range",
            repository_root: git.repository_root.clone(),
            base_commit: git.baseline.base.commit,
            head_commit: git.integration.head().commit,
            branch: git.integration_branch.clone(),
            run_status,
            published_at: timestamp.to_owned(),
        }
    }
}
