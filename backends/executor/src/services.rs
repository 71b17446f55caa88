//! The external dependencies of one execution.

use std::rc::Rc;

use dw_agent::{Backend, CancellationToken, ScriptEngine};

use crate::observer::{RunObserver, Unattended};
use crate::tools::{NoTools, ToolRuntime};

/// Everything outside the executor that an execution uses.
pub struct Services {
    /// Runs turns and commands. The caller shuts it down after the execution.
    pub backend: Rc<dyn Backend>,
    /// Runs coordinators. A script fails without it.
    pub scripts: Option<Rc<dyn ScriptEngine>>,
    /// Handles the components that a model calls as tools.
    pub tools: Rc<dyn ToolRuntime>,
    /// Follows the run and answers its approvals.
    pub observer: Rc<dyn RunObserver>,
    /// Stops the run, as a stop request does.
    pub cancel: CancellationToken,
    /// Whether the backend keeps threads on disk, so that an interrupted call can continue its thread.
    pub durable_threads: bool,
}

impl Services {
    /// Services with `backend` and durable threads, and with no script engine, tool runtime or observer.
    pub fn new(backend: Rc<dyn Backend>) -> Self {
        Self {
            backend,
            scripts: None,
            tools: Rc::new(NoTools),
            observer: Rc::new(Unattended),
            cancel: CancellationToken::new(),
            durable_threads: true,
        }
    }
}
