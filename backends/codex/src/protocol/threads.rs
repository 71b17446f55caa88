//! The requests that start, load, read and unload threads.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ThreadItem, TurnStatus};

/// The fields that `thread/start`, `thread/resume` and `thread/fork` share.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadSettings {
    pub(crate) cwd: String,
    pub(crate) model: Option<String>,
    pub(crate) approval_policy: ApprovalPolicy,
    /// Overrides of the user's configuration, by dotted key.
    #[schemars(with = "BTreeMap<String, Value>")]
    pub(crate) config: toml::Table,
    #[serde(flatten)]
    pub(crate) sandbox: ThreadSandbox,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ApprovalPolicy {
    Never,
}

/// Codex accepts a built-in mode or a permission profile, but not both.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) enum ThreadSandbox {
    #[serde(rename = "sandbox")]
    Mode(SandboxMode),
    #[serde(rename = "permissions")]
    Profile(String),
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SandboxMode {
    ReadOnly,
}

/// An empty list of execution environments, which makes every shell and patch call fail.
pub(crate) type NoEnvironments = [(); 0];

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ThreadStartParams {
    #[serde(flatten)]
    pub settings: ThreadSettings,
    pub ephemeral: bool,
    pub history_mode: HistoryMode,
    pub dynamic_tools: Vec<DynamicToolSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environments: Option<NoEnvironments>,
    /// Enables `rawResponseItem/completed`. `thread/resume` has no such field.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub experimental_raw_events: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum HistoryMode {
    /// As durable as the default, `paginated`, which also indexes every item and takes 25% more CPU time.
    Legacy,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(crate) enum DynamicToolSpec {
    Namespace { name: String, description: &'static str, tools: Vec<DynamicTool> },
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum DynamicTool {
    Function { name: String, description: String, input_schema: Value },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ThreadResumeParams {
    #[serde(flatten)]
    pub settings: ThreadSettings,
    pub thread_id: String,
    pub exclude_turns: bool,
}

/// Copies a stored thread and loads the copy.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadForkParams {
    /// The settings of the copy, which inherits none from its source.
    #[serde(flatten)]
    pub settings: ThreadSettings,
    /// The source thread.
    pub thread_id: String,
    /// The last turn to copy, or `None` to copy all turns.
    pub last_turn_id: Option<String>,
}

/// The result of `thread/start`, `thread/resume` and `thread/fork`.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ThreadLoadResponse {
    /// The thread that is now loaded, and locked against other processes.
    pub thread: ThreadInfo,
    /// The effective model.
    pub model: String,
}

/// The identity and location of a thread.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadInfo {
    /// A UUID.
    pub id: String,
    /// The rollout file, or `None` for an ephemeral thread.
    pub path: Option<PathBuf>,
    /// The source thread, or `None` unless the thread is a fork.
    pub forked_from_id: Option<String>,
}

/// Reads a stored thread without loading it.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadReadParams {
    /// A thread that has had at least one turn.
    pub thread_id: String,
    /// If false, the response has no turns.
    pub include_turns: bool,
}

/// The result of `thread/read`.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ThreadReadResponse {
    /// The requested thread.
    pub thread: StoredThread,
}

/// A thread with its history.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoredThread {
    /// A UUID.
    pub id: String,
    /// The source thread, or `None` unless the thread is a fork.
    pub forked_from_id: Option<String>,
    /// Oldest first. Empty unless the request set `include_turns`.
    pub turns: Vec<StoredTurn>,
}

/// One turn of a stored thread.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct StoredTurn {
    /// The id that `turn/start` returned.
    pub id: String,
    /// `Interrupted` also covers a turn whose process was killed.
    pub status: TurnStatus,
    /// Oldest first.
    pub items: Vec<ThreadItem>,
}

/// Lets the server unload a thread, which releases its lock and terminates its MCP servers.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadUnsubscribeParams {
    /// A thread that this client has loaded.
    pub thread_id: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ThreadSetNameParams {
    pub thread_id: String,
    pub name: String,
}

/// Terminates the shell commands that a thread left running.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ThreadCleanTerminalsParams {
    pub thread_id: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ThreadLoadedListParams {}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ThreadLoadedListResponse {
    /// The ids of the loaded threads.
    pub data: Vec<String>,
}
