//! One request to a model, from any frontend: a workflow agent, a verifier, a script's `agent()` or a component's step.
//!
//! The types that derive `Serialize` are hashed into fingerprints, so their serialised form must not change.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{OutputMapping, Schema, Selector, Template};

/// The valid values of [`ModelSelection::effort`], in ascending order.
pub const EFFORTS: [&str; 5] = ["minimal", "low", "medium", "high", "xhigh"];
/// The reasoning effort of a call whose source specifies none.
pub const DEFAULT_EFFORT: &str = "high";

/// The longest prompt that the backend accepts, in Unicode scalar values.
pub const MAX_PROMPT_CHARS: usize = 1_048_576;

/// A self-contained request. Frontends merge the workflow's defaults into each call.
#[derive(Clone, Debug)]
pub struct Call {
    /// Rendered when the call starts.
    pub prompt: Template,
    /// Data appended to the prompt.
    pub input: Input,
    /// The schema that the answer must satisfy.
    pub output: Schema,
    /// The model and its reasoning effort.
    pub model_selection: ModelSelection,
    /// The files, network and tools that the call may use.
    pub permissions: Permissions,
    /// Globs of the files that the answer depends on, relative to the repository root. `None` means every file, and is
    /// the value for a worker and a verifier. [`ReadSet`](crate::ReadSet) renders them. They do not restrict access.
    pub reads: Option<Vec<Template>>,
    /// Timeouts and retry counts.
    pub retry_policy: RetryPolicy,
    /// Set if the source names the agent that executes the call.
    pub role: Option<Role>,
    /// Set if `output` describes a wrapper object around the call's value.
    pub output_mapping: Option<OutputMapping>,
}

/// A value sent as labelled JSON after the prompt, unless a placeholder in the prompt already inserts it.
#[derive(Clone, Debug, Default)]
pub enum Input {
    /// Nothing is appended.
    #[default]
    None,
    /// A constant from the source.
    Literal(Value),
    /// The value of the `input` root: the item, or the output of the previous stage or iteration.
    Previous,
    /// An object of selected values. A selector that does not resolve is omitted.
    Record(Vec<(String, Selector)>),
}

/// The model settings of a call. A field that is `None` defers to the backend's configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelSelection {
    /// The backend's name for the model.
    pub model: Option<String>,
    /// The reasoning effort, normally one of [`EFFORTS`].
    pub effort: Option<String>,
}

/// The resources that a call may access. The default is read-only and offline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permissions {
    /// Write access of the call's sandbox.
    pub filesystem: Filesystem,
    /// Whether the call may use the network.
    pub network: bool,
    /// The tools offered to the model.
    pub tools: Tools,
    /// Components that the model may call as tools.
    pub callees: Vec<Callee>,
    /// The tool namespace in which `callees` are offered. Not part of any fingerprint.
    pub callee_namespace: String,
}

/// The write access of a sandbox.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Filesystem {
    /// The call cannot change the working directory.
    #[default]
    ReadOnly,
    /// The call may write to its worktree and a private temporary directory. Only the worker of a `Mutate` has this
    /// access.
    WorkspaceWrite,
}

/// The set of tools offered to a model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Tools {
    /// The tools of the user's backend configuration, except sub-agents.
    #[default]
    #[serde(rename = "codex")]
    Inherited,
    /// Only the listed tools; the user's configuration is ignored. Use of any other tool is a violation.
    Only(ToolAllowlist),
}

/// The permitted tools of one MCP server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolAllowlist {
    /// The server that provides `tools`.
    pub server: McpServer,
    /// Tool names as the server declares them. An empty list permits no tool.
    pub tools: Vec<String>,
    /// Whether the call fails unless at least one tool call succeeds.
    pub required: bool,
}

/// An MCP server that communicates over stdio.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct McpServer {
    /// The name under which the server's tools are offered.
    pub name: String,
    /// The executable that starts the server.
    pub command: String,
    /// The arguments of `command`.
    pub args: Vec<String>,
}

/// A component that is offered to a model as a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Callee {
    /// The tool name that the model uses.
    pub alias: String,
    /// A key of [`Composition::components`](crate::Composition::components).
    pub component: String,
}

/// The named agent that executes a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Role {
    /// The agent's name in the source.
    pub name: String,
    /// The model tier that the source assigns to the agent.
    pub tier: String,
    /// Sent to the thread as developer instructions.
    pub instructions: Option<String>,
}

/// Timeouts and retry counts. These do not affect an answer, so they are not part of any fingerprint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryPolicy {
    /// Limits the whole call, including retries.
    pub timeout: Duration,
    /// A turn with no event for this duration is a transient failure.
    pub idle_timeout: Duration,
    /// The maximum number of additional attempts after transient failures.
    pub retries: u32,
    /// The maximum number of additional turns after answers that fail schema validation.
    pub corrections: u32,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { timeout: Duration::from_mins(60), idle_timeout: Duration::from_mins(10), retries: 3, corrections: 1 }
    }
}
