//! Interprets the events of `codex exec --json`. No I/O.

use dw_agent::{TurnEvent, TurnObserver};
use dw_ir::{Failure, Permissions};
use serde_json::Value;

use crate::failure::{classify_turn_error, handle_retry_notice};
use crate::protocol::{ExecEvent, ItemKind, ItemParams};
use crate::refused_calls::check_tool_call_item;
use crate::transcript::Transcript;

/// The state of the one turn of a `codex exec` process.
pub struct ExecReader<'a> {
    permissions: &'a Permissions,
    observer: &'a dyn TurnObserver,
    pub(super) transcript: Transcript<'a>,
    pub(super) thread_id: Option<String>,
    pub(super) has_turn_started: bool,
    pub(super) has_ended: bool,
}

impl<'a> ExecReader<'a> {
    /// Creates a reader that checks items against `permissions` and reports events to `observer`.
    pub fn new(permissions: &'a Permissions, observer: &'a dyn TurnObserver) -> Self {
        let transcript = Transcript::new(permissions, observer);
        Self { permissions, observer, transcript, thread_id: None, has_turn_started: false, has_ended: false }
    }

    /// Decodes and handles one line of output. Returns the answer if `event` completes the turn.
    pub fn handle_event(&mut self, event: Value) -> Result<Option<String>, Failure> {
        match ExecEvent::decode(event)? {
            ExecEvent::ThreadStarted(started) => {
                self.thread_id = Some(started.thread_id.clone());
                self.observer.on_event(TurnEvent::Thread { id: started.thread_id });
            }
            ExecEvent::TurnStarted => {
                self.has_turn_started = true;
                self.transcript.start_turn(None)?;
            }
            ExecEvent::ItemStarted(ItemParams { item }) | ExecEvent::ItemCompleted(ItemParams { item })
                if item.get_kind() == ItemKind::ToolCall =>
            {
                check_tool_call_item(item.tool.as_deref().unwrap_or_default(), self.permissions)?;
                self.observer.on_event(TurnEvent::Progress);
            }
            ExecEvent::ItemStarted(ItemParams { item }) => self.transcript.start_item(&item)?,
            ExecEvent::ItemCompleted(ItemParams { item }) => self.transcript.complete_item(item)?,
            ExecEvent::Error(error) if error.message.starts_with("Reconnecting") => {
                handle_retry_notice(&error, self.observer)?;
            }
            ExecEvent::TurnFailed(failed) => {
                self.has_ended = true;
                return Err(classify_turn_error(failed.error.as_ref()));
            }
            ExecEvent::TurnCompleted(completed) => {
                self.has_ended = true;
                self.observer.on_event(TurnEvent::Usage(completed.usage.into()));
                return self.transcript.complete_turn().map(Some);
            }
            ExecEvent::Error(_) | ExecEvent::Unknown => self.observer.on_event(TurnEvent::Progress),
        }
        Ok(None)
    }
}
