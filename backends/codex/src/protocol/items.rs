//! The items of a turn. Each struct is the union of the fields that are read from any item type, so that an item of an
//! unknown type is decoded and checked like any other.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::deserialize_or_default;

/// A message or tool call, on either transport. It holds no command line, tool arguments or tool result.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ThreadItem {
    /// camelCase on the app-server and snake_case on `codex exec`.
    #[serde(rename = "type")]
    type_name: String,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub(crate) id: String,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    status: Option<String>,
    #[serde(default)]
    #[schemars(with = "Option<Value>")]
    error: Option<IgnoredAny>,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub(crate) text: Option<String>,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub(crate) changes: Vec<FileChange>,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub(crate) server: Option<String>,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub(crate) namespace: Option<String>,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub(crate) tool: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct FileChange {
    pub path: String,
}

/// The item types that need specific handling, by their snake_case names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    /// The prompt, or steering input.
    UserMessage,
    /// Text from the model.
    AgentMessage,
    /// A summary of the model's reasoning.
    Reasoning,
    /// A proposed plan.
    Plan,
    /// The model's task list. Not an app-server item.
    TodoList,
    /// A compaction of the history. Not an app-server item.
    Compacted,
    /// A compaction of the history.
    ContextCompaction,
    /// A warning that does not end the turn. Not an app-server item.
    Error,
    /// A call to a tool of an MCP server.
    McpToolCall,
    /// A call to a tool that the client declared.
    DynamicToolCall,
    /// The name of a call that has no item type of its own, whether or not it ran. Not an app-server item.
    ToolCall,
    /// A sub-agent operation. Not an app-server item.
    CollabToolCall,
    /// A sub-agent operation.
    CollabAgentToolCall,
    /// A change in the state of a sub-agent.
    SubAgentActivity,
    /// Any other type, such as `command_execution` or `file_change`.
    #[serde(other)]
    Unknown,
}

/// The statuses that end a tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ItemStatus {
    /// The tool returned a result.
    Completed,
    /// The tool returned an error.
    Failed,
    /// Any other status, such as `in_progress`.
    #[serde(other)]
    Unknown,
}

impl ThreadItem {
    /// Classifies the item by its `type`.
    pub fn get_kind(&self) -> ItemKind {
        parse_variant(&self.get_type_name()).unwrap_or(ItemKind::Unknown)
    }

    /// Returns `type` in snake_case.
    pub(crate) fn get_type_name(&self) -> String {
        to_snake_case(&self.type_name)
    }

    /// Returns `status` in snake_case. An item that has both a status and an `error` is `failed`.
    pub(crate) fn get_status_name(&self) -> Option<String> {
        self.status.as_deref().map(|status| to_snake_case(if self.error.is_some() { "failed" } else { status }))
    }

    pub(crate) fn get_status(&self) -> ItemStatus {
        self.get_status_name().and_then(|name| parse_variant(&name)).unwrap_or(ItemStatus::Unknown)
    }
}

fn parse_variant<T: DeserializeOwned>(name: &str) -> Option<T> {
    T::deserialize(StrDeserializer::<Error>::new(name)).ok()
}

fn to_snake_case(name: &str) -> String {
    let characters = name.chars().flat_map(|character| [character.is_uppercase().then_some('_'), Some(character)]);
    characters.flatten().collect::<String>().to_lowercase()
}

/// An item of the history that the model sees, in the format of the Responses API.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ResponseItem {
    /// The tool of a call.
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub name: Option<String>,
    /// The result of a call.
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub output: Option<ToolOutput>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum ToolOutput {
    Text(String),
    Parts(Vec<ToolOutputPart>),
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ToolOutputPart {
    /// `None` for an image or audio.
    pub text: Option<String>,
}

/// One line of the file in which Codex stores a thread.
#[derive(Deserialize)]
#[serde(tag = "type", content = "payload", rename_all = "snake_case")]
pub(crate) enum RolloutRecord {
    ResponseItem(ResponseItem),
}
