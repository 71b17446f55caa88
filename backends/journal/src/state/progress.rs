//! The status and timing that runs, phases, calls and commands share.

use serde::{Deserialize, Serialize};

/// The lifecycle state of a run, phase, call or command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Created or resumed, and not yet started.
    #[default]
    Pending,
    /// Started and not yet ended.
    Running,
    /// A run whose work is being cancelled.
    Stopping,
    /// Ended with a result.
    Completed,
    /// Ended with a failure.
    Failed,
    /// Cancelled or paused.
    Stopped,
    /// A phase that did not need to run.
    Skipped,
}

impl Status {
    /// Whether only a resume can change this status.
    pub fn is_terminal(self) -> bool {
        match self {
            Self::Pending | Self::Running | Self::Stopping => false,
            Self::Completed | Self::Failed | Self::Stopped | Self::Skipped => true,
        }
    }

    /// The name that is stored and printed.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Stopping => "stopping",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Skipped => "skipped",
        }
    }
}

/// When a run, phase, call or command started, and how it ended.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    /// The current state.
    pub status: Status,
    /// RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<String>,
    /// RFC 3339. Set for every terminal status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<String>,
    /// Why the work failed or stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Progress {
    pub(crate) fn start_at(timestamp: &str) -> Self {
        Self { status: Status::Running, started_at: Some(timestamp.to_owned()), ..Self::default() }
    }

    pub(crate) fn end_at(&mut self, timestamp: &str, status: Status, error: Option<&String>) {
        self.status = status;
        self.completed_at = Some(timestamp.to_owned());
        self.error = error.cloned();
    }
}
