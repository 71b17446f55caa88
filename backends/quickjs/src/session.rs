//! The state of one execution. Only the engine thread accesses it.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use dw_ir::{CompiledModule, ContextMethod, Failure, ScriptFrontend};
use indexmap::IndexMap;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use crate::Limits;
use crate::messages::{EngineMessage, Handle};
use crate::timers::TimerQueue;

/// The maximum size of the standard error output that a failure message includes.
const MAX_STDERR_BYTES: usize = 16_384;

pub struct Session {
    pub frontend: Arc<dyn ScriptFrontend>,
    /// Keyed by name. The entry module is first.
    pub modules: IndexMap<String, CompiledModule>,
    pub limits: Limits,
    pub default_pipeline_concurrency: u32,
    pub sender: UnboundedSender<EngineMessage>,
    pub cancel: CancellationToken,
    pub is_out_of_memory: Rc<Cell<bool>>,
    /// Once set, JavaScript is interrupted and every request is rejected.
    pub abort_reason: OnceCell<Failure>,
    pub state: RefCell<SessionState>,
}

/// A task whose result the engine thread has not received.
pub struct PendingTask {
    /// `PHASE/ID`.
    pub id: String,
    /// The JavaScript stack trace of the request.
    pub stack: String,
}

#[derive(Default)]
pub struct SessionState {
    /// The ids that the coordinator has used, each with its namespace.
    pub used_ids: HashSet<(ContextMethod, String)>,
    /// The `PHASE/ID` of every task. An id can contain `/`, so two different ids can produce the same entry.
    pub recorded_ids: HashSet<String>,
    /// The ids of model calls, including the verifier and repair calls that a writer can make.
    pub call_ids: HashSet<String>,
    pub request_count: usize,
    pub pending_tasks: BTreeMap<Handle, PendingTask>,
    pub timers: TimerQueue,
    last_handle: Handle,
    stderr_tail: String,
}

impl SessionState {
    pub fn allocate_handle(&mut self) -> Handle {
        self.last_handle += 1;
        self.last_handle
    }

    /// Appends `text`, and discards all but the last [`MAX_STDERR_BYTES`].
    pub fn write_stderr(&mut self, text: &str) {
        self.stderr_tail.push_str(text);
        let excess_bytes = self.stderr_tail.len().saturating_sub(MAX_STDERR_BYTES);
        self.stderr_tail.drain(..self.stderr_tail.ceil_char_boundary(excess_bytes));
    }

    pub fn get_stderr_tail(&self) -> &str {
        self.stderr_tail.trim_end()
    }
}

impl Session {
    pub fn send_message(&self, message: EngineMessage) {
        // The dispatcher drops the receiver only after it has cancelled the execution.
        let _ = self.sender.send(message);
    }

    /// Sets the abort reason, unless it is already set.
    pub fn abort(&self, reason: Failure) {
        self.abort_reason.get_or_init(|| reason);
    }

    /// Checks for cancellation and for the memory and CPU limits, then returns the abort reason, if any.
    ///
    /// QuickJS throws the same error for every interruption, so the error does not identify the reason.
    pub fn check_aborted(&self) -> Result<(), &Failure> {
        let Limits { cpu_time, memory_bytes, .. } = self.limits;
        if self.cancel.is_cancelled() {
            self.abort(Failure::cancelled());
        } else if self.is_out_of_memory.get() {
            let message = format!("the coordinator ran out of memory: the heap limit is {} MB", memory_bytes >> 20);
            self.abort(Failure::failed(message));
        } else if get_thread_cpu_time() > cpu_time {
            let message =
                format!("the coordinator exceeded its CPU time limit of {cpu_time:?}: check for an infinite loop");
            self.abort(Failure::failed(message));
        }
        self.abort_reason.get().map_or(Ok(()), Err)
    }
}

/// Returns the CPU time of the current thread, which does not advance while the thread is blocked or descheduled.
#[allow(unsafe_code, reason = "the standard library has no CPU clock")]
fn get_thread_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writes.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
