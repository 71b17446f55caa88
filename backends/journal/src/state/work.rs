//! The records of a run's phases, calls, commands and approvals.

use dw_agent::{CommandOutput, Usage};
use dw_ir::FailureKind;
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::Value;

use crate::event::CallKind;
use crate::fingerprint::Fingerprint;
use crate::state::git::ChangeRecord;
use crate::state::progress::Progress;

/// The latest attempt at a model call.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallRecord {
    /// The call's node path, as text.
    pub id: String,
    /// Empty for a private call.
    #[serde(flatten)]
    pub fingerprint: Fingerprint,
    /// The phase that made the call.
    pub phase_id: String,
    /// For a writer's round 0, the progress of the whole writer.
    #[serde(flatten)]
    pub progress: Progress,
    /// The rendered template. Empty for a private call.
    pub prompt: String,
    /// The schema as its author wrote it.
    pub output_schema: Value,
    /// The call's `input`, unless it is absent, null or private.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    /// The validated answer, once there is one. Never set for a private call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// The model that the call named or inherited. `None` if the backend did not resolve it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// `None` if the backend's configuration chose the effort.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    /// The call's latest thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<String>,
    /// The tokens used on all of the call's threads.
    pub usage: Usage,
    /// 1, plus the number of corrections.
    pub attempts: u32,
    /// Set if the call ended with a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_kind: Option<FailureKind>,
    /// The partial result that a recovery phase receives.
    #[serde(skip)]
    pub failure_value: Option<Value>,
    /// Set for a worker.
    #[serde(flatten)]
    pub change: Option<ChangeRecord>,
    /// Whether the call is a verifier.
    #[serde(skip)]
    pub kind: CallKind,
    /// The part of `usage` that is on the current thread, whose running total the backend reports.
    #[serde(skip)]
    pub thread_usage: Usage,
    /// Whether the call counts towards `agent_calls_used`.
    #[serde(skip)]
    pub charged: bool,
    /// The regular expressions of the rendered `reads`. `None` for the whole tree.
    #[serde(skip)]
    pub read_patterns: Option<Vec<String>>,
    /// The execution that started this attempt.
    #[serde(skip)]
    pub execution_number: u32,
}

/// The latest attempt at a phase.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename = "phase")]
pub struct PhaseRecord {
    /// The phase's node path, as text.
    pub id: String,
    /// The status and timing.
    #[serde(flatten)]
    pub progress: Progress,
    /// The ids of the calls that the phase started in any execution.
    pub calls: IndexSet<String>,
}

/// The latest attempt at a command step, a check or a setup command.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandRecord {
    /// The command's node path, as text.
    pub id: String,
    /// Identifies the command and the tree that it ran on.
    pub hash: String,
    /// The phase that ran the command.
    pub phase_id: String,
    /// The status and timing.
    #[serde(flatten)]
    pub progress: Progress,
    /// The rendered program and arguments.
    pub argv: Vec<String>,
    /// Whether the command had network access.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub network_access: bool,
    /// Set once the command has completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<CommandOutput>,
    /// The regular expressions of the rendered `reads`. `None` for the whole tree.
    #[serde(skip)]
    pub read_patterns: Option<Vec<String>>,
    /// The execution that started this attempt.
    #[serde(skip)]
    pub execution_number: u32,
}

/// The latest request for an approval.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalRecord {
    /// The phase that requested the approval.
    pub phase_id: String,
    /// The rendered question.
    pub message: String,
    /// Identifies the integrated changes that preceded the request.
    #[serde(skip)]
    pub integrated_work: String,
    /// `None` until a person answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved: Option<bool>,
}
