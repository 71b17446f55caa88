//! The events that a backend reports during a turn. No event contains a command line, tool arguments or a tool result.
//!
//! The journal stores [`Item`] and [`Usage`], so their serialised forms must not change.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// One event of a turn, in the same form on every transport.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TurnEvent {
    /// Sent as soon as the thread is known, whether it is new or resumed.
    Thread {
        /// The value of `Turn::thread` that resumes this thread.
        id: String,
    },
    /// The thread to resume does not exist, or another process has locked it.
    ThreadLost,
    /// The backend accepted the turn.
    Started {
        /// `None` on a transport that has no turn ids.
        id: Option<String>,
    },
    /// A tool call started.
    ItemStarted(Item),
    /// A tool call or another item completed. The prompt is not reported.
    ItemCompleted(Item),
    /// A completed agent message. Only the last one of a completed turn is the answer.
    Message {
        /// The complete text.
        text: String,
    },
    /// The cumulative usage of the thread, including earlier turns.
    Usage(Usage),
    /// The backend is retrying a model request. This event does not reset the idle timeout.
    Reconnecting {
        /// The error that caused the retry.
        message: String,
        /// Whether the error is a rate limit.
        throttled: bool,
    },
    /// Any other sign of progress, such as streamed text or command output.
    Progress,
    /// The model ended the turn. This is the last event.
    Completed,
}

/// The metadata of a message or tool call, without its content.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    /// In snake_case on every transport, such as `agent_message`, `command_execution` or `mcp_tool_call`.
    pub item_type: String,
    /// Unique within the turn.
    pub item_id: String,
    /// In snake_case, such as `in_progress`, `completed` or `failed`. `None` for an item type that has no status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// The length of an agent message, in characters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length: Option<usize>,
    /// The paths that a `file_change` item modifies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The server of an MCP call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// The tool of an MCP call, or the alias of a callee.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
}

impl Item {
    /// Whether the item is an MCP call with the status `completed`.
    pub fn is_successful_tool_call(&self) -> bool {
        self.item_type == "mcp_tool_call" && self.status.as_deref() == Some("completed")
    }
}

/// Token counts. Arithmetic on them saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Usage {
    /// Includes `cached_input_tokens`.
    pub input_tokens: u64,
    /// The input tokens that the provider read from its prompt cache.
    pub cached_input_tokens: u64,
    /// Includes `reasoning_output_tokens`.
    pub output_tokens: u64,
    /// The output tokens that the model spent on reasoning.
    pub reasoning_output_tokens: u64,
}

impl Usage {
    /// Returns `input_tokens + output_tokens`.
    pub fn total_tokens(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// Subtracts the `earlier` total from each count, saturating at 0.
    pub fn saturating_sub(self, earlier: Self) -> Self {
        self.combine_counts(earlier, u64::saturating_sub)
    }

    fn combine_counts(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            input_tokens: combine(self.input_tokens, other.input_tokens),
            cached_input_tokens: combine(self.cached_input_tokens, other.cached_input_tokens),
            output_tokens: combine(self.output_tokens, other.output_tokens),
            reasoning_output_tokens: combine(self.reasoning_output_tokens, other.reasoning_output_tokens),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = self.combine_counts(other, u64::saturating_add);
    }
}
