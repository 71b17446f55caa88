//! Converts a stored thread to Warble's history format, which contains ids and no message text.

use dw_codex::check_item;
use dw_codex::protocol::{self, ItemKind, StoredTurn};
use dw_ir::{Failure, Permissions};
use serde::Serialize;
use serde_json::Value;

use crate::events::build_tool_reference;
use crate::{SessionRef, TurnRef, TurnStatus};

/// The result of a session's `read` operation.
#[derive(Debug, Serialize)]
pub struct History {
    /// The thread that was read.
    pub session: SessionRef,
    /// Oldest first.
    pub turns: Vec<HistoryTurn>,
}

/// One stored turn.
#[derive(Debug, Serialize)]
pub struct HistoryTurn {
    /// Codex's turn id, which `fork` accepts as the last turn to copy.
    pub id: String,
    /// The status that Codex stored, regardless of whether the answer was valid.
    pub status: TurnStatus,
    /// Oldest first. Reasoning and other item types are omitted.
    pub items: Vec<HistoryItem>,
}

/// A reference to one message or tool result.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum HistoryItem {
    /// A prompt, or steering input.
    User {
        /// Codex's item id.
        item_id: String,
    },
    /// A message from the model.
    Assistant {
        /// Codex's item id.
        item_id: String,
    },
    /// The result of an MCP call.
    Artifact {
        /// Has the same form as in an `artifact` event.
        reference: Value,
    },
}

/// Fails if `permissions` do not allow a stored item.
///
/// Only the turns in `recorded_turn_ids` are known to have run under `permissions`, so the MCP calls of other turns are
/// omitted.
pub(crate) fn build_history(
    session: SessionRef,
    stored_turns: Vec<StoredTurn>,
    recorded_turn_ids: &[String],
    permissions: &Permissions,
) -> Result<History, Failure> {
    let mut turns = Vec::new();
    for StoredTurn { id, status, items: stored_items } in stored_turns {
        let status = match status {
            protocol::TurnStatus::InProgress => TurnStatus::InProgress,
            protocol::TurnStatus::Completed => TurnStatus::Completed,
            protocol::TurnStatus::Interrupted => TurnStatus::Interrupted,
            protocol::TurnStatus::Failed => TurnStatus::Failed,
            protocol::TurnStatus::Unknown => {
                return Err(Failure::failed(format!("protocol violation: turn {id} has an unknown status")));
            }
        };
        let turn = TurnRef { thread_id: session.thread_id.clone(), turn_id: id.clone(), status };
        let is_recorded = recorded_turn_ids.contains(&id);
        let mut items = Vec::new();
        for stored in stored_items.iter().filter(|item| is_recorded || item.get_kind() != ItemKind::McpToolCall) {
            let item = check_item(stored, permissions)?;
            items.extend(match stored.get_kind() {
                ItemKind::UserMessage => Some(HistoryItem::User { item_id: item.item_id }),
                ItemKind::AgentMessage => Some(HistoryItem::Assistant { item_id: item.item_id }),
                _ => build_tool_reference(turn.to_id_fields(), &item)
                    .map(|reference| HistoryItem::Artifact { reference }),
            });
        }
        turns.push(HistoryTurn { id, status, items });
    }
    Ok(History { session, turns })
}
