//! The interface between the executor and a script engine.
//!
//! The engine runs a coordinator's control flow. Every agent, command and approval goes back to the executor as an IR
//! node, through [`ScriptHost`].

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use dw_ir::{Failure, Node};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

/// A coordinator and the run that it belongs to.
#[derive(Clone, Copy, Debug)]
pub struct ScriptRequest<'a> {
    /// The coordinator's self-contained source.
    pub bundle: &'a Arc<str>,
    /// The run's arguments.
    pub args: &'a Value,
    /// The run's working directory.
    pub working_directory: &'a Path,
    /// The run's call budget, to which the engine scales its own request limit.
    pub max_calls: u32,
    /// The run's concurrency limit.
    pub concurrency: u32,
}

/// Runs coordinators.
#[async_trait(?Send)]
pub trait ScriptEngine {
    /// Runs the coordinator to its end and returns its result. None of its requests is running after this returns.
    async fn run_script(
        &self,
        request: ScriptRequest<'_>,
        host: &dyn ScriptHost,
        cancel: &CancellationToken,
    ) -> Result<Value, Failure>;
}

/// Executes a coordinator's requests and records its progress.
#[async_trait(?Send)]
pub trait ScriptHost {
    /// Runs an agent, command or approval in `phase`. The coordinator can catch only a recoverable failure.
    async fn run_node(&self, phase: &str, node: &Node, cancel: &CancellationToken) -> Result<Value, Failure>;

    /// Returns the rank of `node` among all finished nodes of this and earlier executions. Returns `None` if the node
    /// has not finished, or once it is known that it must run again.
    fn get_completion_rank(&self, phase: &str, node: &Node) -> Option<usize>;

    /// Records that the phase `id` started.
    fn on_phase_started(&self, id: &str);

    /// Records that the phase `id` ended, with `error` if it failed.
    fn on_phase_ended(&self, id: &str, error: Option<String>);

    /// Records a log line and its optional `value`.
    fn on_log(&self, message: String, value: Option<Value>);
}
