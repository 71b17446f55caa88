//! Follows the turns of one call: records their events, counts each token once and enforces the timeouts.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use async_trait::async_trait;
use dw_agent::{ToolReply, Turn, TurnEvent, TurnObserver, Usage};
use dw_ir::{Failure, FailureKind};
use dw_journal::Event;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use crate::calls::hooks::CallHooks;
use crate::calls::request::CallRequest;
use crate::calls::semaphore::{Permit, PrioritySemaphore};
use crate::context::Context;
use crate::error::ExecutionError;
use crate::results::store::ResultStore;
use crate::services::Services;

/// Longer timeouts are reduced to this, because adding them to an `Instant` could overflow.
const MAX_TIMEOUT: Duration = Duration::from_hours(24 * 365 * 10);
/// A timer that fires this late shows that the process was suspended.
const SUSPENSION_THRESHOLD: Duration = Duration::from_secs(1);

/// A call that holds a permit, and the components that its turns use.
#[derive(Clone, Copy)]
pub(super) struct ActiveCall<'a> {
    pub request: &'a CallRequest<'a>,
    pub context: &'a Context,
    pub permit: &'a Permit<'a>,
    pub hooks: &'a dyn CallHooks,
    pub services: &'a Services,
    pub results: ResultStore<'a>,
    pub semaphore: &'a PrioritySemaphore,
}

impl ActiveCall<'_> {
    pub fn record_event(&self, event: Event) {
        self.results.record_work_event(self.context, &self.request.id, event);
    }
}

pub(super) struct TurnMonitor<'a> {
    call: ActiveCall<'a>,
    /// The thread that the next turn continues.
    pub thread: RefCell<Option<String>>,
    pub has_used_tool: Cell<bool>,
    pub longest_message_bytes: Cell<usize>,
    /// The end of the call's timeout, which covers all of its turns.
    deadline: Cell<Instant>,
    last_progress_at: Cell<Instant>,
    /// A call that is waiting for a callee is not idle.
    open_invocation_count: Cell<u32>,
    turn_usage: Cell<Usage>,
}

impl<'a> TurnMonitor<'a> {
    pub fn new(call: ActiveCall<'a>, thread: Option<String>) -> Self {
        Self {
            call,
            thread: RefCell::new(thread),
            has_used_tool: Cell::new(false),
            longest_message_bytes: Cell::new(0),
            deadline: Cell::new(Instant::now() + call.request.call().retry_policy.timeout.min(MAX_TIMEOUT)),
            last_progress_at: Cell::new(Instant::now()),
            open_invocation_count: Cell::new(0),
            turn_usage: Cell::default(),
        }
    }

    /// A turn that times out is cancelled and then awaited, so that none of its processes is left running.
    pub async fn run_turn(&self, turn: &Turn) -> Result<String, Failure> {
        self.last_progress_at.set(Instant::now());
        self.turn_usage.take();
        let cancel = self.call.context.cancel.child_token();
        let mut running = self.call.services.backend.run_turn(turn, self, &cancel);
        let timeout = tokio::select! {
            biased;
            timeout = self.wait_for_timeout() => timeout,
            outcome = &mut running => return outcome,
        };
        cancel.cancel();
        // An answer that arrives despite the cancellation is paid for, and is kept.
        running.await.map_err(|failure| if failure.kind == FailureKind::Violation { failure } else { timeout.into() })
    }

    /// Sleeps for `delay`, or until the call's deadline if that is earlier.
    pub async fn sleep_before_retry(&self, delay: Duration) {
        sleep_until(self.deadline.get().min(Instant::now() + delay)).await;
    }

    /// Waits for a permit again. The wait does not count towards the call's timeout.
    pub async fn reacquire_permit(&self) {
        let queued_at = Instant::now();
        self.call.permit.release_during(async {}, || self.call.record_event(Event::AgentQueued)).await;
        self.deadline.update(|deadline| deadline + queued_at.elapsed());
    }

    async fn wait_for_timeout(&self) -> ExecutionError {
        let policy = self.call.request.call().retry_policy;
        loop {
            if self.open_invocation_count.get() > 0 {
                self.last_progress_at.set(Instant::now());
            }
            let idle_deadline = self.last_progress_at.get() + policy.idle_timeout.min(MAX_TIMEOUT);
            if Instant::now() >= self.deadline.get() {
                return ExecutionError::CallTimeout(policy.timeout);
            }
            if Instant::now() >= idle_deadline {
                return ExecutionError::IdleTimeout(policy.idle_timeout);
            }
            sleep_until(idle_deadline.min(self.deadline.get())).await;
            // Events may have arrived, unread, while this process was suspended.
            if idle_deadline.elapsed() > SUSPENSION_THRESHOLD {
                self.last_progress_at.set(Instant::now());
            }
        }
    }

    /// The backend reports a thread's running total, and repeats that total when the thread is resumed.
    fn record_usage(&self, thread_total: Usage) {
        let recorded = self.call.results.state().calls.get(&self.call.request.id).map(|call| call.thread_usage);
        let added = thread_total.saturating_sub(recorded.unwrap_or_default());
        if added != Usage::default() {
            self.turn_usage.update(|mut usage| {
                usage += added;
                usage
            });
            self.call.record_event(Event::AgentUsage(added));
        }
    }
}

#[async_trait(?Send)]
impl TurnObserver for TurnMonitor<'_> {
    fn on_event(&self, event: TurnEvent) {
        let call = self.call;
        call.services.observer.on_turn_event(&call.request.id, &event);
        if !matches!(event, TurnEvent::Reconnecting { .. }) {
            self.last_progress_at.set(Instant::now());
        }
        match event {
            TurnEvent::Thread { id } => {
                self.thread.replace(Some(id.clone()));
                call.record_event(Event::AgentThread { thread_id: id });
                call.record_event(Event::ThreadStarted);
            }
            TurnEvent::ThreadLost => drop(self.thread.take()),
            TurnEvent::Started { .. } => call.record_event(Event::TurnStarted),
            TurnEvent::ItemStarted(item) => call.record_event(Event::ItemStarted(item)),
            TurnEvent::ItemCompleted(item) => {
                self.has_used_tool.update(|has_used| has_used || item.is_successful_tool_call());
                call.record_event(Event::ItemCompleted(item));
            }
            TurnEvent::Usage(thread_total) => self.record_usage(thread_total),
            TurnEvent::Reconnecting { message, throttled } => {
                if throttled {
                    call.semaphore.halve_capacity();
                }
                call.record_event(Event::Reconnecting { message });
            }
            TurnEvent::Completed => call.record_event(Event::TurnCompleted(self.turn_usage.get())),
            TurnEvent::Message { text } => self.longest_message_bytes.update(|longest| longest.max(text.len())),
            TurnEvent::Progress => {}
        }
    }

    async fn invoke_tool(&self, alias: &str, arguments: Value) -> Result<ToolReply, Failure> {
        self.open_invocation_count.update(|count| count + 1);
        let reply = self.call.permit.release_during(self.call.hooks.invoke_tool(alias, arguments), || {}).await;
        self.open_invocation_count.update(|count| count - 1);
        self.last_progress_at.set(Instant::now());
        reply
    }
}
