//! The requests that start, steer and interrupt turns, and the outcome of a turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ApprovalPolicy, NoEnvironments, deserialize_or_default};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TurnStartParams {
    pub thread_id: String,
    pub input: Vec<UserInput>,
    pub cwd: String,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub output_schema: Option<Value>,
    pub approval_policy: ApprovalPolicy,
    pub environments: Option<NoEnvironments>,
    /// Replaces the user's own writable roots.
    pub runtime_workspace_roots: Vec<String>,
    #[serde(flatten)]
    pub sandbox: TurnSandbox,
}

/// One part of a prompt.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum UserInput {
    /// Plain text.
    Text {
        /// At most 1,048,576 characters.
        text: String,
    },
}

/// Codex accepts a built-in policy or a permission profile, but not both.
#[derive(Serialize, JsonSchema)]
pub(crate) enum TurnSandbox {
    #[serde(rename = "sandboxPolicy")]
    Policy(SandboxPolicy),
    #[serde(rename = "permissions")]
    Profile(String),
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum SandboxPolicy {
    ReadOnly {
        network_access: bool,
    },
    WorkspaceWrite {
        writable_roots: Vec<String>,
        network_access: bool,
        exclude_slash_tmp: bool,
        exclude_tmpdir_env_var: bool,
    },
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TurnStartResponse {
    pub turn: TurnIdentity,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TurnIdentity {
    pub id: String,
}

/// Adds input to the turn in progress. Fails on an idle thread.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnSteerParams {
    /// A loaded thread.
    pub thread_id: String,
    /// The request fails if another turn is in progress.
    pub expected_turn_id: String,
    /// Sent to the model with its next request.
    pub input: Vec<UserInput>,
}

/// The result of `turn/steer`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnSteerResponse {
    /// The turn that received the input.
    pub turn_id: String,
}

/// Interrupts a turn. Its shell commands keep running.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnInterruptParams {
    /// A loaded thread.
    pub thread_id: String,
    /// The request fails unless this turn is in progress.
    pub turn_id: String,
}

/// The state of a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum TurnStatus {
    /// The turn has not ended.
    InProgress,
    /// The model ended the turn.
    Completed,
    /// `turn/interrupt` or the exit of the server ended the turn.
    Interrupted,
    /// An error ended the turn.
    Failed,
    /// A value from a later version of Codex.
    #[serde(other)]
    Unknown,
}

/// An error of a turn, on either transport. `codex exec` sets only `message`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TurnError {
    pub message: String,
    pub additional_details: Option<String>,
    /// `None` also for an unknown code in object form.
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub codex_error_info: Option<ErrorCode>,
}

/// The values of `codexErrorInfo` that determine a failure's kind.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum ErrorCode {
    UsageLimitExceeded,
    ApiKeySpendLimitExceeded,
    ProjectSpendLimitExceeded,
    OrganizationSpendLimitExceeded,
    GatewaySpendLimitExceeded,
    Unauthorized,
    RateLimitExceeded,
    ServerOverloaded,
    FlexUnavailable,
    InternalServerError,
    PolicyCapacityUnavailable,
    ContextWindowExceeded,
    ModelNotFound,
    BadRequest,
    HttpConnectionFailed(HttpError),
    ResponseStreamConnectionFailed(HttpError),
    ResponseStreamDisconnected(HttpError),
    ResponseTooManyFailedAttempts(HttpError),
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HttpError {
    /// `None` if no response arrived.
    pub http_status_code: Option<u16>,
}
