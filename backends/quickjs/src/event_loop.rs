//! Runs JavaScript jobs, timers and task completions on the engine thread until the entry point has a result.
//!
//! The job queue is drained after each timer and each completion, so JavaScript observes them one at a time.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use dw_ir::{Failure, FailureKind};
use rquickjs::function::IntoArgs;
use rquickjs::{Ctx, FromJs, Function, Object, Promise};
use serde_json::Value;

use crate::messages::{Completion, EngineMessage, Handle};
use crate::modules;
use crate::session::Session;

/// The maximum number of pending task ids in a failure message.
const MAX_LISTED_TASKS: usize = 5;

/// The export of the entry module that an execution evaluates.
pub enum EntryPoint {
    Meta,
    Run { args_json: String },
}

/// The arguments of the prelude's `settleHandle`.
struct Settlement {
    handle: Handle,
    is_success: bool,
    /// The result as JSON, or the failure message. Empty for a timer.
    payload: String,
}

pub struct EventLoop<'a, 'js> {
    ctx: Ctx<'js>,
    session: &'a Session,
    /// The exports of `runtime/prelude.ts`.
    prelude: Object<'js>,
    completions: &'a Receiver<Completion>,
    /// The most severe task failure that JavaScript must not catch. The promise of such a task never settles.
    unrecoverable_failure: Cell<Option<Failure>>,
}

impl<'a, 'js> EventLoop<'a, 'js> {
    pub fn new(
        ctx: Ctx<'js>,
        session: &'a Session,
        prelude: Object<'js>,
        completions: &'a Receiver<Completion>,
    ) -> Self {
        Self { ctx, session, prelude, completions, unrecoverable_failure: Cell::new(None) }
    }

    /// Returns the value of `entry_point`. An unrecoverable task failure overrides the coordinator's own result.
    pub fn run_entry_point(&self, entry_point: &EntryPoint) -> Result<Value, Failure> {
        let result = self.evaluate_entry_point(entry_point);
        let Some(failure) = self.unrecoverable_failure.take() else { return result };
        // The pending tasks have already cost tokens, so they finish instead of being cancelled.
        while self.has_pending_tasks() && self.wait_for_event(None).is_ok() {}
        Err(failure)
    }

    fn evaluate_entry_point(&self, entry_point: &EntryPoint) -> Result<Value, Failure> {
        let entry_name = self.session.modules.keys().next().map_or("", String::as_str);
        let (evaluation, exports) = self.convert_result(modules::import_module(&self.ctx, entry_name))?;
        self.run_until_settled::<()>(&evaluation)?;
        let get_export = |name| self.convert_result(exports.get::<_, rquickjs::Value>(name));
        let json: String = match entry_point {
            EntryPoint::Meta => self.call_prelude("toJson", (get_export("meta")?, "the export `meta`"))?,
            EntryPoint::Run { args_json } => {
                self.run_until_settled(&self.call_prelude("runCoordinator", (get_export("run")?, args_json.as_str()))?)?
            }
        };
        self.call_prelude::<()>("throwUnhandledRejection", ())?;
        let pending_tasks = &self.session.state.borrow().pending_tasks;
        if let Some((_, first_task)) = pending_tasks.first_key_value() {
            let ids: Vec<_> = pending_tasks.values().take(MAX_LISTED_TASKS).map(|task| task.id.as_str()).collect();
            let (ids, trace) = (ids.join(", "), self.session.format_stack_trace(&first_task.stack));
            return Err(Failure::failed(format!("`run` returned while calls were outstanding; await {ids}{trace}")));
        }
        dw_ir::read_json(&json).map_err(|error| Failure::failed(format!("the result is not plain JSON: {error}")))
    }

    fn has_pending_tasks(&self) -> bool {
        !self.session.state.borrow().pending_tasks.is_empty()
    }

    fn convert_result<T>(&self, result: rquickjs::Result<T>) -> Result<T, Failure> {
        result.map_err(|error| self.session.convert_error(&self.ctx, error))
    }

    fn call_prelude<T: FromJs<'js>>(&self, export: &str, arguments: impl IntoArgs<'js>) -> Result<T, Failure> {
        self.convert_result(self.prelude.get::<_, Function>(export).and_then(|function| function.call(arguments)))
    }

    fn run_until_settled<T: FromJs<'js>>(&self, promise: &Promise<'js>) -> Result<T, Failure> {
        loop {
            self.ctx.drain_jobs().map_err(|error| match error.into_value(&self.ctx) {
                Ok(exception) => self.session.convert_exception(exception),
                Err(error) => self.session.convert_error(&self.ctx, error),
            })?;
            let result = promise.result().map(|result| self.convert_result(result)).transpose()?;
            self.session.check_aborted().map_err(Failure::clone)?;
            if let Some(result) = result {
                return Ok(result);
            }
            let next_timer = self.session.state.borrow().timers.peek();
            if !self.has_pending_tasks() {
                if let Some(failure) = self.unrecoverable_failure.take() {
                    return Err(failure);
                }
                if next_timer.is_none() {
                    self.call_prelude::<()>("throwUnhandledRejection", ())?;
                    return Err(Failure::failed("the coordinator waits for a promise that can never settle"));
                }
            }
            if let Some(Settlement { handle, is_success, payload }) = self.wait_for_event(next_timer)? {
                self.call_prelude::<()>("settleHandle", (handle, is_success, payload))?;
            }
        }
    }

    /// Waits for a completion or for the deadline of `timer`. Returns `None` for an unrecoverable task failure.
    fn wait_for_event(&self, timer: Option<(Instant, Handle)>) -> Result<Option<Settlement>, Failure> {
        if self.has_pending_tasks() {
            self.session.send_message(EngineMessage::Idle);
        }
        let timeout = timer.map_or(Duration::MAX, |(deadline, _)| deadline.saturating_duration_since(Instant::now()));
        let received = self.completions.recv_timeout(timeout);
        let mut state = self.session.state.borrow_mut();
        let Completion { handle, result } = match (received, timer) {
            (Ok(completion), _) => completion,
            (Err(RecvTimeoutError::Timeout), Some((_, handle))) => {
                state.timers.remove(handle);
                return Ok(Some(Settlement { handle, is_success: true, payload: String::new() }));
            }
            (Err(_), _) => return Err(Failure::cancelled()),
        };
        let task = state.pending_tasks.remove(&handle);
        match result {
            Ok(value) => Ok(Some(Settlement { handle, is_success: true, payload: value.to_string() })),
            Err(failure) if failure.is_recoverable() => {
                Ok(Some(Settlement { handle, is_success: false, payload: failure.message }))
            }
            Err(mut failure) => {
                if failure.kind == FailureKind::Fatal {
                    failure.message.extend(task.map(|task| self.session.format_stack_trace(&task.stack)));
                }
                let failures = self.unrecoverable_failure.take().into_iter().chain([failure]);
                self.unrecoverable_failure.set(Failure::select_most_severe(failures));
                Ok(None)
            }
        }
    }
}
