//! The events that `warble-codex-local` prints. No event contains a tool's arguments, result or error.

mod orchestration;
mod reporter;
mod steps;

use std::rc::Rc;

use dw_agent::Item;
use dw_ir::FailureKind;
use serde::Serialize;
use serde_json::{Value, json};

pub(crate) use orchestration::OrchestrationEvents;
pub(crate) use reporter::{EventFormat, EventReporter};
pub(crate) use steps::{StepEvents, ThreadReporting};

const VERSION: &str = "0.1";

/// Receives each event as it occurs.
pub(crate) type Listener = Rc<dyn Fn(Value)>;

/// Identifies a thread in events and replies.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionRef {
    version: &'static str,
    target: &'static str,
    /// The id that `resume`, `read` and `fork` accept.
    pub thread_id: String,
    /// The source thread, or `None` unless the thread is a fork.
    pub forked_from_thread_id: Option<String>,
}

impl SessionRef {
    pub(crate) fn new(thread: &str, forked_from: Option<&str>) -> Self {
        let (thread_id, forked_from_thread_id) = (thread.to_owned(), forked_from.map(str::to_owned));
        Self { version: VERSION, target: "codex:local", thread_id, forked_from_thread_id }
    }

    /// `name` is `session_started`, `session_resumed` or `session_forked`.
    pub(crate) fn to_event(&self, name: &str) -> Value {
        json!({"t": name, "session": self})
    }
}

/// Identifies a turn in events and replies.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnRef {
    /// Empty until Codex reports the thread.
    pub thread_id: String,
    /// Empty until Codex reports the start of the turn.
    pub turn_id: String,
    /// The status when the event or reply was emitted.
    pub status: TurnStatus,
}

/// The state of a turn, in Warble's spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    /// The turn has not ended.
    #[default]
    InProgress,
    /// The model ended the turn, whether or not its answer is valid.
    Completed,
    /// An `interrupt` operation or a cancellation ended the turn.
    Interrupted,
    /// An error ended the turn.
    Failed,
}

impl TurnRef {
    fn to_event(&self) -> Value {
        json!({"t": if self.status == TurnStatus::InProgress { "turn_started" } else { "turn_completed" }, "turn": self})
    }

    pub(crate) fn to_id_fields(&self) -> Value {
        json!({"threadId": self.thread_id, "turnId": self.turn_id})
    }
}

/// Returns `None` unless `item` is an MCP call. `location` is an object with the ids of its thread and turn.
pub(crate) fn build_tool_reference(location: Value, item: &Item) -> Option<Value> {
    let call = json!({"itemId": item.item_id, "server": item.server.as_ref()?, "tool": item.tool, "ok": item.is_successful_tool_call()});
    Some(merge_objects([json!({"version": VERSION, "kind": "mcp_tool_result"}), location, call]))
}

/// Selects the event that reports the end of a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TurnEnd {
    /// The connection is still open.
    Turn(TurnStatus),
    /// The connection is closed for this reason, and the thread can be resumed.
    Recoverable(&'static str),
    Violation,
}

impl TurnEnd {
    /// A completed turn is reported as completed even if its answer is invalid. A completed turn that did not call its
    /// required tool is a violation.
    pub fn from_step_failure(kind: FailureKind, turn: TurnStatus, is_connected: bool) -> Self {
        match (turn, kind) {
            (TurnStatus::Completed, FailureKind::Failed | FailureKind::Violation) => Self::Violation,
            (TurnStatus::Completed, _) => Self::Turn(turn),
            _ => Self::from_failure(kind, is_connected),
        }
    }

    fn from_failure(kind: FailureKind, is_connected: bool) -> Self {
        match kind {
            FailureKind::Violation => Self::Violation,
            FailureKind::Timeout => Self::Recoverable("turn_timeout"),
            FailureKind::Cancelled => Self::Turn(TurnStatus::Interrupted),
            _ if is_connected => Self::Turn(TurnStatus::Failed),
            _ => Self::Recoverable("app_server_crash"),
        }
    }

    pub fn to_event(self, turn: &TurnRef) -> Value {
        let thread = Some(&turn.thread_id).filter(|thread| !thread.is_empty());
        match self {
            Self::Turn(status) => TurnRef { status, ..turn.clone() }.to_event(),
            Self::Recoverable(reason) => json!({"t": "session_recoverable", "threadId": thread, "reason": reason}),
            Self::Violation => json!({"t": "session_failed", "threadId": thread, "reason": "protocol_violation"}),
        }
    }
}

fn build_artifact_event(reference: Value) -> Value {
    json!({"t": "artifact", "reference": reference})
}

fn build_answer_event(text: &str) -> Value {
    json!({"t": "answer", "text": text})
}

/// Concatenates the members of `objects`, in order.
fn merge_objects(objects: impl IntoIterator<Item = Value>) -> Value {
    objects.into_iter().filter_map(|mut object| object.as_object_mut().map(std::mem::take)).flatten().collect()
}
