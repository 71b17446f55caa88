//! The events that `codex exec --json` prints, one on each line.

use serde::Deserialize;
use serde_json::Value;

use super::{DecodeError, ItemParams, TokenCounts, TurnError, decode_payload};

pub(crate) enum ExecEvent {
    ThreadStarted(ExecThreadStarted),
    TurnStarted,
    ItemStarted(ItemParams),
    ItemCompleted(ItemParams),
    /// A retry notice, or an error that `turn.failed` then repeats.
    Error(TurnError),
    TurnFailed(ExecTurnFailed),
    TurnCompleted(ExecTurnCompleted),
    Unknown,
}

#[derive(Deserialize)]
struct EventTag<'a> {
    #[serde(rename = "type")]
    event_type: &'a str,
}

#[derive(Deserialize)]
pub(crate) struct ExecThreadStarted {
    pub thread_id: String,
}

#[derive(Deserialize)]
pub(crate) struct ExecTurnFailed {
    pub error: Option<TurnError>,
}

#[derive(Deserialize)]
pub(crate) struct ExecTurnCompleted {
    /// Cumulative over the lifetime of the thread.
    pub usage: TokenCounts,
}

impl ExecEvent {
    pub fn decode(event: Value) -> Result<Self, DecodeError> {
        match EventTag::deserialize(&event).map_or("", |tag| tag.event_type) {
            "thread.started" => decode_payload("thread.started", event).map(Self::ThreadStarted),
            "turn.started" => Ok(Self::TurnStarted),
            "item.started" => decode_payload("item.started", event).map(Self::ItemStarted),
            "item.completed" => decode_payload("item.completed", event).map(Self::ItemCompleted),
            "error" => decode_payload("error", event).map(Self::Error),
            "turn.failed" => decode_payload("turn.failed", event).map(Self::TurnFailed),
            "turn.completed" => decode_payload("turn.completed", event).map(Self::TurnCompleted),
            _ => Ok(Self::Unknown),
        }
    }
}
