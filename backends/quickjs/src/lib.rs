//! Runs coordinators in embedded QuickJS, with no access to files, sockets, processes or the environment.
//!
//! Each execution has a dedicated engine thread, so a coordinator that loops cannot block the caller. The engine thread
//! enforces the resource limits and the uniqueness of ids. A [`ScriptFrontend`] compiles the modules and validates the
//! requests. A [`ScriptHost`] executes every agent, command and approval on the caller's thread.

#![warn(missing_docs)]

mod built_ins;
mod completion_queue;
mod dispatcher;
mod event_loop;
mod memory;
mod messages;
mod modules;
mod requests;
mod session;
mod source_map;
mod stack_trace;
mod thread;
mod timers;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dw_agent::{ScriptEngine, ScriptHost, ScriptRequest};
use dw_ir::{Failure, ScriptFrontend};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use event_loop::EntryPoint;
use thread::ExecutionConfig;

/// The request limit rises with the call budget, because more calls need more phases and log lines.
const REQUESTS_PER_CALL: usize = 50;

/// The resource limits of one execution. Exceeding one fails the run, and the coordinator cannot catch the failure.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The CPU time of the engine thread, which excludes waiting. The default is 30 seconds.
    pub cpu_time: Duration,
    /// The size of the JavaScript heap, including typed arrays. The default is 256 MiB.
    pub memory_bytes: usize,
    /// The number of requests: 2 for a phase, and 1 for any other context method. The default is 10,000. The limit is
    /// raised to 50 for each call in the run's budget, if that is higher.
    pub max_requests: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { cpu_time: Duration::from_secs(30), memory_bytes: 256 << 20, max_requests: 10_000 }
    }
}

/// The [`ScriptEngine`] that runs coordinators in QuickJS. Executions share no state.
pub struct QuickJsEngine {
    frontend: Arc<dyn ScriptFrontend>,
    limits: Limits,
}

impl QuickJsEngine {
    /// Creates an engine for the bundles that `frontend` produces.
    pub fn new(frontend: Arc<dyn ScriptFrontend>, limits: Limits) -> Self {
        Self { frontend, limits }
    }

    /// Evaluates the top level of the modules in `bundle`, and returns the entry module's `meta` export.
    ///
    /// The modules receive no context, so they cannot make a request. Blocks the calling thread, and panics if that
    /// thread runs asynchronous tasks.
    pub fn load_meta(&self, bundle: Arc<str>, working_directory: PathBuf) -> Result<Value, Failure> {
        dispatcher::wait_for_result(ExecutionConfig {
            frontend: self.frontend.clone(),
            bundle,
            entry_point: EntryPoint::Meta,
            working_directory,
            limits: self.limits,
            default_pipeline_concurrency: self.frontend.get_default_pipeline_concurrency(),
        })
    }
}

#[async_trait::async_trait(?Send)]
impl ScriptEngine for QuickJsEngine {
    async fn run_script(
        &self,
        request: ScriptRequest<'_>,
        host: &dyn ScriptHost,
        cancel: &CancellationToken,
    ) -> Result<Value, Failure> {
        let max_requests = self.limits.max_requests.max(request.max_calls as usize * REQUESTS_PER_CALL);
        let config = ExecutionConfig {
            frontend: self.frontend.clone(),
            bundle: request.bundle.clone(),
            entry_point: EntryPoint::Run { args_json: request.args.to_string() },
            working_directory: request.working_directory.to_owned(),
            limits: Limits { max_requests, ..self.limits },
            default_pipeline_concurrency: self.frontend.get_default_pipeline_concurrency().max(request.concurrency),
        };
        dispatcher::dispatch_messages(config, host, cancel).await
    }
}
