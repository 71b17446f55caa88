//! The summary of a run. It has a small file of its own, so that listing runs never reads their answers.

use std::num::NonZeroUsize;
use std::ops::Not;
use std::path::PathBuf;

use dw_git::Id;
use dw_ir::PauseReason;
use serde::{Deserialize, Serialize};

use crate::state::progress::Status;
use crate::state::run::RunState;

/// The output of `status --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The run's id.
    pub id: String,
    /// The status of the latest execution.
    pub status: Status,
    /// The workflow's entry file.
    pub workflow: PathBuf,
    /// The name of the budget profile.
    pub profile: String,
    /// The stored calls, by status.
    pub calls: CallCounts,
    /// Input and output tokens in all executions.
    pub tokens: u64,
    /// The number of branches and items that failed under `onError: continue`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerated_failures: Option<NonZeroUsize>,
    /// Set for a run that changes files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub integration_branch: Option<String>,
    /// The command that merges the run's changes. Set once the run has completed with changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge_command: Option<String>,
    /// Why the run failed or stopped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Set while the run is paused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<PauseReason>,
    /// Whether the checkout differed from the files that the latest execution saw.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub checkout_changed: bool,
    /// The calls and commands that were running in the checkout when it changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub in_flight_during_change: Vec<String>,
    /// The commit on which the whole run works, if it has one and the checkout has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Id>,
    /// Whether the answers were generated from their schemas.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub dry_run: bool,
}

/// The number of stored calls in each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallCounts {
    /// Calls that ended with a result.
    pub completed: usize,
    /// Calls that ended with a failure.
    pub failed: usize,
    /// Calls in flight.
    pub running: usize,
    /// All calls, stopped ones included.
    pub total: usize,
}

/// One entry in the output of `list`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    /// The run's summary.
    #[serde(flatten)]
    pub summary: Summary,
    /// The workflow's name.
    pub name: String,
    /// RFC 3339.
    pub created_at: String,
    /// RFC 3339.
    pub updated_at: String,
    /// Whether the TypeScript `codex-dw` created the run.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub foreign: bool,
}

/// The contents of `summary.json`. The lengths show whether this file and `state.json` still match the journal.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SummaryFile {
    pub listing: Listing,
    pub journal_bytes: u64,
    /// `None` while `state.json` is older than the journal.
    pub state_bytes: Option<u64>,
}

impl FromIterator<Status> for CallCounts {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Self {
        statuses.into_iter().fold(Self::default(), |counts, status| Self {
            completed: counts.completed + usize::from(status == Status::Completed),
            failed: counts.failed + usize::from(status == Status::Failed),
            running: counts.running + usize::from(status == Status::Running),
            total: counts.total + 1,
        })
    }
}

impl RunState {
    /// Builds the run's summary.
    pub fn summarize(&self) -> Summary {
        Summary {
            id: self.id.clone(),
            status: self.progress.status,
            workflow: self.settings.workflow.path.clone(),
            profile: self.settings.limits.profile.name().to_owned(),
            calls: self.calls.values().map(|call| call.progress.status).collect(),
            tokens: self.usage.total_tokens(),
            tolerated_failures: NonZeroUsize::new(self.execution.tolerated_failures),
            integration_branch: self.git.as_ref().map(|git| git.integration_branch.clone()),
            merge_command: (self.git.as_ref())
                .filter(|git| self.progress.status == Status::Completed && git.has_changes())
                .map(|git| format!("git merge {}", git.integration_branch)),
            error: self.progress.error.clone(),
            stop_reason: self.stop_reason,
            checkout_changed: self.execution.is_checkout_changed,
            in_flight_during_change: self.execution.in_flight_during_change.iter().cloned().collect(),
            base: (self.settings.base.as_ref())
                .filter(|_| self.execution.is_checkout_changed)
                .map(|base| base.baseline.base.commit),
            dry_run: self.settings.is_dry(),
        }
    }

    pub(crate) fn to_listing(&self) -> Listing {
        Listing {
            summary: self.summarize(),
            name: self.settings.workflow.name.clone(),
            created_at: self.created_at.clone(),
            updated_at: self.updated_at.clone(),
            foreign: false,
        }
    }
}
