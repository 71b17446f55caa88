//! The messages between the engine thread and the dispatcher.

use dw_ir::{Failure, Node};
use serde_json::Value;

/// Identifies a task or a timer within one execution. Handles start at 1 and increase in creation order.
pub type Handle = u32;

/// An agent, a command or an approval for the host to execute.
pub struct Task {
    pub handle: Handle,
    pub phase: String,
    pub node: Node,
}

/// A message from the engine thread to the dispatcher.
pub enum EngineMessage {
    TaskRequested(Box<Task>),
    PhaseStarted(String),
    PhaseEnded {
        id: String,
        error: Option<String>,
    },
    Log {
        message: String,
        value: Option<Value>,
    },
    /// The JavaScript job queue is empty, and the engine thread waits for one [`Completion`].
    Idle,
    /// The result of the execution. No message follows.
    Finished(Result<Value, Failure>),
}

/// The result of a [`Task`], from the dispatcher to the engine thread.
pub struct Completion {
    pub handle: Handle,
    pub result: Result<Value, Failure>,
}
