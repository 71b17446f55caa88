//! The turns of one call: the first, a retry after each transient failure and a correction after each invalid answer.

use std::time::Duration;

use dw_agent::{Turn, WorkingDirectories};
use dw_ir::{Failure, FailureKind, ModelSelection, Tools, is_too_deep, read_json};
use dw_journal::Event;
use dw_planner::OutputContract;
use serde_json::Value;

use crate::calls::monitor::{ActiveCall, TurnMonitor};
use crate::calls::output_mapping::{derive_wire_schema, extract_output};
use crate::calls::retry::{NextAttempt, RetryableOperation, run_with_retries};
use crate::error::{ExecutionError, Outcome};
use crate::halt::HaltState;

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_mins(1);

pub(super) struct Conversation<'a> {
    call: ActiveCall<'a>,
    halt: &'a HaltState<'a>,
    contract: &'a OutputContract,
    monitor: TurnMonitor<'a>,
    turn: Turn,
    first_message: String,
    /// The message that asks for a valid answer, once the model has given an invalid one.
    correction: Option<String>,
}

impl<'a> Conversation<'a> {
    /// The first turn continues `thread`, if there is one.
    pub fn new(
        call: ActiveCall<'a>,
        halt: &'a HaltState<'a>,
        contract: &'a OutputContract,
        model_selection: ModelSelection,
        directories: WorkingDirectories,
        thread: Option<String>,
    ) -> Self {
        let declared = call.request.call();
        let turn = Turn {
            call_id: call.request.id.clone(),
            thread_id: None,
            prompt: String::new(),
            schema: declared.output.json().clone(),
            wire_schema: contract
                .wire_schema()
                .cloned()
                .or_else(|| derive_wire_schema(declared.output_mapping.as_ref())),
            model_selection,
            role: declared.role.clone(),
            project_instructions: call.request.project_instructions.clone(),
            permissions: declared.permissions.clone(),
            directories,
            is_durable: call.services.durable_threads && call.context.retention.retains_results(),
        };
        let monitor = TurnMonitor::new(call, thread);
        Self { call, halt, contract, monitor, turn, first_message: String::new(), correction: None }
    }

    /// Runs turns until the call has an output or fails, then releases its thread.
    pub async fn run_turns(mut self) -> Outcome {
        let outcome = async {
            self.first_message = self.call.request.format_first_message(self.contract)?;
            let policy = self.call.request.call().retry_policy;
            run_with_retries(&mut self, policy).await
        };
        let outcome = outcome.await;
        self.release_thread().await;
        outcome
    }

    async fn release_thread(&self) {
        if let Some(thread) = self.monitor.thread.take() {
            self.call.services.backend.release_thread(&thread).await;
        }
    }

    fn validate_output(&self, text: &str) -> Outcome {
        self.call.services.tools.check_answer_size(self.monitor.longest_message_bytes.get())?;
        let answer: Value = read_json(text).map_err(ExecutionError::AnswerNotJson)?;
        if is_too_deep(&answer) {
            return Err(ExecutionError::AnswerTooDeep.into());
        }
        let answer = self.call.context.values.policy.validate_answer(self.contract, answer);
        let answer = answer.map_err(|violations| ExecutionError::AnswerViolatesSchema { violations })?;
        Ok(extract_output(self.call.request.call().output_mapping.as_ref(), answer)?)
    }

    fn check_required_tool(&self) -> Result<(), ExecutionError> {
        match &self.call.request.call().permissions.tools {
            Tools::Only(allowlist) if allowlist.required => {
                self.call.context.values.policy.check_required_tool(self.monitor.has_used_tool.get())
            }
            Tools::Only(_) | Tools::Inherited => Ok(()),
        }
    }

    async fn prepare_retry(&mut self, number: u32, is_throttled: bool, error: String) -> Result<(), Failure> {
        if is_throttled {
            self.call.semaphore.halve_capacity();
        }
        let delay = compute_backoff(number);
        self.call.record_event(Event::AgentRetry { retry: number, error, delay_ms: delay.as_millis() as u64 });
        let backoff = async {
            self.monitor.sleep_before_retry(delay).await;
            // Repeated throttling suggests a limit on concurrency, under which the call would use up its retries while
            // the other calls run.
            if is_throttled && number > 1 {
                self.monitor.reacquire_permit().await;
            }
        };
        self.call.context.cancel.run_until_cancelled(backoff).await;
        self.halt.check_can_start(&self.call.context.cancel)?;
        // A worker that is only correcting its answer has finished editing, so its files are kept.
        if self.correction.is_none() && self.call.hooks.reset_workspace().await? {
            self.release_thread().await;
        }
        Ok(())
    }
}

impl RetryableOperation for Conversation<'_> {
    type Output = Value;

    async fn run_attempt(&mut self) -> Outcome {
        self.turn.thread_id = self.monitor.thread.borrow().clone().filter(|_| self.turn.is_durable);
        // A new thread does not contain the answer that a correction refers to.
        let correction = self.correction.as_ref().filter(|_| self.turn.thread_id.is_some());
        self.turn.prompt.clone_from(correction.unwrap_or(&self.first_message));
        let text = self.monitor.run_turn(&self.turn).await?;
        self.call.semaphore.increment_capacity();
        let output = self.validate_output(&text);
        // A step that reports a failure or declines is exempt from its required tool.
        if output.as_ref().err().is_none_or(|failure| failure.kind == FailureKind::InvalidAnswer) {
            self.check_required_tool()?;
        }
        output
    }

    fn has_lost_thread(&self) -> bool {
        self.turn.thread_id.is_some() && self.monitor.thread.borrow().is_none()
    }

    async fn prepare_attempt(&mut self, next: NextAttempt, failure: Failure) -> Result<(), Failure> {
        let error = failure.message;
        match next {
            NextAttempt::Correction { number } => {
                self.correction = Some(format!(
                    "That cannot be used: {error}\nAnswer again with only the JSON: no prose and no code fence."
                ));
                self.call.record_event(Event::AgentSchemaRepair { attempt: number + 1, error });
                Ok(())
            }
            NextAttempt::Retry { number, is_throttled } => self.prepare_retry(number, is_throttled, error).await,
        }
    }
}

/// Doubles with each retry. The jitter of ±50% keeps calls that failed together from retrying together.
fn compute_backoff(retry_number: u32) -> Duration {
    let factor = 2_u32.saturating_pow(retry_number - 1);
    FIRST_BACKOFF.saturating_mul(factor).min(MAX_BACKOFF).mul_f64(0.5 + fastrand::f64())
}
