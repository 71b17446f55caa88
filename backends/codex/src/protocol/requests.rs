//! The table of client requests, and the types of the requests that concern no thread.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::config::*;
use super::threads::*;
use super::turns::*;
use super::{MethodDescription, generate_received_schema, generate_sent_schema};

/// The `params` of a client request.
pub trait Request: Serialize {
    /// The value of the `method` field.
    const METHOD: &'static str;
    /// The `result` of a successful response.
    type Response: DeserializeOwned;
}

macro_rules! define_requests {
    ($($method:literal: $params:ty => $response:ty,)*) => {
        $(impl Request for $params {
            const METHOD: &'static str = $method;
            type Response = $response;
        })*

        pub(super) fn describe_requests() -> Vec<MethodDescription> {
            vec![$(MethodDescription {
                method: $method,
                is_sent_by_client: true,
                params: generate_sent_schema::<$params>(),
                result: Some(generate_received_schema::<$response>()),
            }),*]
        }
    };
}

define_requests! {
    "initialize": InitializeParams => InitializeResponse,
    "account/read": AccountReadParams => AccountReadResponse,
    "command/exec": CommandExecParams => CommandExecResponse,
    "command/exec/terminate": CommandTerminateParams => IgnoredResponse,
    "command/exec/write": CommandWriteParams => IgnoredResponse,
    "config/read": ConfigReadParams => ConfigReadResponse,
    "environment/info": EnvironmentInfoParams => EnvironmentInfoResponse,
    "model/list": ModelListParams => ModelListResponse,
    "skills/list": SkillsListParams => SkillsListResponse,
    "thread/backgroundTerminals/clean": ThreadCleanTerminalsParams => IgnoredResponse,
    "thread/fork": ThreadForkParams => ThreadLoadResponse,
    "thread/loaded/list": ThreadLoadedListParams => ThreadLoadedListResponse,
    "thread/name/set": ThreadSetNameParams => IgnoredResponse,
    "thread/read": ThreadReadParams => ThreadReadResponse,
    "thread/resume": ThreadResumeParams => ThreadLoadResponse,
    "thread/start": ThreadStartParams => ThreadLoadResponse,
    "thread/unsubscribe": ThreadUnsubscribeParams => IgnoredResponse,
    "turn/interrupt": TurnInterruptParams => IgnoredResponse,
    "turn/start": TurnStartParams => TurnStartResponse,
    "turn/steer": TurnSteerParams => TurnSteerResponse,
}

/// The method of the notification that the client sends after the response to `initialize`.
pub const INITIALIZED_NOTIFICATION: &str = "initialized";

/// Frequent notifications that no reader uses. The client opts out of them in `initialize`.
pub const UNUSED_NOTIFICATIONS: [&str; 5] = [
    "thread/started",
    "thread/status/changed",
    "thread/readState/changed",
    "account/rateLimits/updated",
    "turn/diff/updated",
];

/// A `result` of which no field is read.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct IgnoredResponse {}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InitializeParams {
    pub client_info: ClientInfo,
    pub capabilities: ClientCapabilities,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ClientInfo {
    pub name: &'static str,
    pub version: &'static str,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClientCapabilities {
    pub experimental_api: bool,
    pub opt_out_notification_methods: &'static [&'static str],
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InitializeResponse {
    pub codex_home: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct AccountReadParams {}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AccountReadResponse {
    pub requires_openai_auth: bool,
    /// `None` if the user is not logged in.
    pub account: Option<Account>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Account {
    #[serde(rename = "type")]
    pub account_type: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CommandExecParams {
    /// Chosen by the client, for `command/exec/terminate`.
    pub process_id: String,
    pub command: Vec<String>,
    pub cwd: String,
    /// Overrides of the server's environment. `None` unsets the variable.
    pub env: BTreeMap<String, Option<String>>,
    pub permission_profile: String,
    /// For each stream. Codex keeps the start of the stream.
    pub output_bytes_cap: usize,
    pub disable_timeout: bool,
    /// If false, standard input is empty.
    pub stream_stdin: bool,
    /// Sends raw bytes as `command/exec/outputDelta`. The response would hold text in an encoding that Codex guesses.
    pub stream_stdout_stderr: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CommandExecResponse {
    pub exit_code: i32,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CommandWriteParams {
    pub process_id: String,
    pub delta_base64: String,
    pub close_stdin: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CommandTerminateParams {
    pub process_id: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EnvironmentInfoParams {
    pub environment_id: &'static str,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct EnvironmentInfoResponse {
    pub shell: ShellInfo,
}

/// The shell that runs a model's commands. Codex takes it from the user database, not from `SHELL`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ShellInfo {
    pub name: String,
    pub path: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct SkillsListParams {
    /// Codex otherwise caches the listing of each directory.
    #[serde(rename = "forceReload")]
    pub force_reload: bool,
    pub cwds: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SkillsListResponse {
    /// One entry for each of `cwds`.
    pub data: Vec<DirectorySkills>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct DirectorySkills {
    pub skills: Vec<Skill>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Skill {
    pub path: String,
}

/// Requests one page of the model catalogue. Needs no login.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelListParams {
    /// The `next_cursor` of the previous page, or `None` for the first page.
    pub cursor: Option<String>,
    /// The maximum number of models on the page.
    pub limit: u32,
    /// Whether to list the models that Codex's own picker hides.
    pub include_hidden: bool,
}

/// One page of the model catalogue.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelListResponse {
    /// The models, in the order of Codex's picker.
    pub data: Vec<ModelInfo>,
    /// `None` on the last page.
    pub next_cursor: Option<String>,
}

/// One entry of the model catalogue. Every field is optional, so that an incomplete hidden entry can be skipped.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelInfo {
    /// The name that a request uses, such as `gpt-5.5`.
    pub model: Option<String>,
    /// The name that Codex's picker shows.
    pub display_name: Option<String>,
    /// The summary that Codex's picker shows.
    pub description: Option<String>,
    /// Whether Codex's picker omits the model.
    pub hidden: Option<bool>,
    /// Whether Codex uses the model when none is configured.
    pub is_default: Option<bool>,
    /// The efforts that the model accepts.
    pub supported_reasoning_efforts: Option<Vec<ReasoningEffortOption>>,
}

/// One reasoning effort that a model accepts.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReasoningEffortOption {
    /// The value that a request uses, such as `high`.
    pub reasoning_effort: String,
    /// The summary that Codex's picker shows.
    pub description: Option<String>,
}
