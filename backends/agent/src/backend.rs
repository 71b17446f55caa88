//! The interfaces for model turns and sandboxed commands.
//!
//! One backend serves a whole run, from one thread, with many requests in flight. It starts no process until one is
//! needed. When `cancel` fires, a method stops the work and every process that it started, then returns `Cancelled`.

use std::path::Path;

use async_trait::async_trait;
use dw_ir::{BackendCapabilities, Failure};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::event::TurnEvent;
use crate::request::{CommandOutput, CommandRequest, ProjectSettings, ToolReply, Turn};

/// Runs model turns.
#[async_trait(?Send)]
pub trait AgentBackend {
    /// Declares the backend's features. Starts no process.
    fn capabilities(&self) -> BackendCapabilities;

    /// Checks that calls can be made. A successful result is cached.
    async fn check_ready(&self) -> Result<(), Failure>;

    /// Returns the settings that a call in `cwd` inherits. Makes no model request. The default implementation is for a
    /// backend that reads no configuration.
    async fn describe_project(&self, _cwd: &Path) -> Result<ProjectSettings, Failure> {
        Ok(ProjectSettings::default())
    }

    /// Runs `turn` to its end and returns its last message. A turn that ends without one is a transient failure.
    async fn run_turn(
        &self,
        turn: &Turn,
        observer: &dyn TurnObserver,
        cancel: &CancellationToken,
    ) -> Result<String, Failure>;

    /// Lets the backend unload `thread`, whose call has ended.
    async fn release_thread(&self, thread: &str);

    /// Returns false from the loss of a process that serves many turns until its restart.
    async fn is_connected(&self) -> bool {
        true
    }

    /// Terminates every process that the backend started.
    async fn shutdown(&self);
}

/// Runs programs in a sandbox, and never outside it.
#[async_trait(?Send)]
pub trait CommandRunner {
    /// Runs `command` to its end. A non-zero exit code is not a failure.
    async fn run_command(&self, command: &CommandRequest, cancel: &CancellationToken)
    -> Result<CommandOutput, Failure>;
}

/// A backend that runs both turns and commands.
pub trait Backend: AgentBackend + CommandRunner {}

impl<T: AgentBackend + CommandRunner> Backend for T {}

/// Receives the events and tool calls of a turn in flight.
#[async_trait(?Send)]
pub trait TurnObserver {
    /// Receives each event in order. Must not block.
    fn on_event(&self, event: TurnEvent);

    /// Handles the model's call to the callee `alias`. An error ends the turn with that failure.
    async fn invoke_tool(&self, alias: &str, arguments: Value) -> Result<ToolReply, Failure>;
}
