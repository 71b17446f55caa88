//! The executor's access to the journal. Every event of a node passes through the node's retention policy.

use std::cell::Ref;

use dw_agent::CommandOutput;
use dw_ir::{Failure, ReadSet};
use dw_journal::{
    ApprovalRecord, CallRecord, CommandRecord, Event, Fingerprint, Journal, RunState, StalePolicy, Status,
};
use serde_json::Value;

use crate::context::Context;
use crate::modes::effects::EffectPolicy;
use crate::results::reuse::{ApprovalIdentity, RerunReason, find_reusable_record};
use crate::results::staleness::{FileChanges, ResultKind};

#[derive(Clone, Copy)]
pub(crate) struct ResultStore<'a> {
    journal: &'a Journal,
    changes: &'a FileChanges,
}

/// What is stored for a call.
pub(crate) enum LookupResult {
    Completed(Value),
    /// The model answered, and the execution ended before the call completed.
    Answered(Value),
    /// The call failed, and its recovery phase is given the same failure again instead of paying for the call twice.
    Failed(Failure),
    Pending(PendingCall),
}

/// A call that has to be sent.
pub(crate) enum PendingCall {
    /// The same request started earlier and is already charged to the budget.
    Interrupted { thread: Option<String> },
    /// `reason` says why a stored record is not reused.
    New { reason: Option<RerunReason> },
}

impl PendingCall {
    pub fn rerun_reason(&self) -> Option<&RerunReason> {
        match self {
            Self::Interrupted { .. } => Some(&RerunReason::CallInterrupted),
            Self::New { reason } => reason.as_ref(),
        }
    }
}

impl<'a> ResultStore<'a> {
    pub fn new(journal: &'a Journal, changes: &'a FileChanges) -> Self {
        Self { journal, changes }
    }

    /// The borrow must end before the next event or `await`.
    pub fn state(&self) -> Ref<'a, RunState> {
        self.journal.state()
    }

    /// Records an event of the call, command or approval `id`.
    pub fn record_work_event(&self, context: &Context, id: &str, event: impl Into<Event>) {
        if let Some(event) = context.retention.filter_event(event.into()) {
            self.journal.append_event(Some(&context.phase.id), Some(id), event);
        }
    }

    /// Records an event of the phase around `context`.
    pub fn record_phase_event(&self, context: &Context, event: Event) {
        if let Some(event) = context.retention.filter_event(event) {
            self.journal.append_event(Some(&context.phase.id), None, event);
        }
    }

    pub fn record_run_event(&self, event: impl Into<Event>) {
        self.journal.append_event(None, None, event.into());
    }

    /// Fails if an event could not be written. Must follow an intent and precede its effect.
    pub fn check_writable(&self) -> Result<(), Failure> {
        self.journal.check_writable()
    }

    /// Waits until every recorded event would survive a power loss.
    pub async fn sync_to_disk(&self) -> Result<(), Failure> {
        self.journal.sync_to_disk().await
    }

    pub fn get_call_status(&self, id: &str) -> Option<Status> {
        self.state().calls.get(id).map(|call| call.progress.status)
    }

    /// The record of the call `id`, if it may be reused, whatever its status.
    pub fn find_call_record(
        &self,
        context: &Context,
        id: &str,
        fingerprint: &Fingerprint,
    ) -> Option<Ref<'a, CallRecord>> {
        Ref::filter_map(self.state(), |state| find_reusable_record(state, context.retention, id, fingerprint).ok()).ok()
    }

    pub fn look_up_call(&self, context: &Context, id: &str, fingerprint: &Fingerprint) -> LookupResult {
        let state = self.state();
        let start_again = |reason| LookupResult::Pending(PendingCall::New { reason });
        let record: &CallRecord = match find_reusable_record(&state, context.retention, id, fingerprint) {
            Ok(record) => record,
            Err(reason) => return start_again(reason),
        };
        let status = record.progress.status;
        let is_interrupted =
            status != Status::Completed && record.failure_kind.is_none_or(|kind| kind.classify().is_interruption);
        match &record.output {
            Some(output) if status == Status::Completed => LookupResult::Completed(output.clone()),
            Some(output) if is_interrupted => LookupResult::Answered(output.clone()),
            _ if let Some(failure) = find_recovered_failure(&state, record, context) => LookupResult::Failed(failure),
            None if is_interrupted && record.charged => {
                LookupResult::Pending(PendingCall::Interrupted { thread: record.thread_id.clone() })
            }
            _ if status == Status::Failed => start_again(Some(RerunReason::CallFailed)),
            _ => start_again(Some(RerunReason::CallInterrupted)),
        }
    }

    /// `lookup`, unless the result or the thread that it would reuse is stale and must not be reused.
    pub fn exclude_stale_call(
        &self,
        lookup: LookupResult,
        id: &str,
        reads: Option<&ReadSet>,
        effects: &dyn EffectPolicy,
    ) -> Result<LookupResult, Failure> {
        let pending = match &lookup {
            LookupResult::Pending(PendingCall::New { .. }) => None,
            LookupResult::Pending(PendingCall::Interrupted { .. }) => {
                self.find_stale_reason(id, reads, ResultKind::Answer).map(|_| PendingCall::Interrupted { thread: None })
            }
            LookupResult::Completed(_) | LookupResult::Answered(_) | LookupResult::Failed(_) => {
                let reason = self.find_refresh_reason(id, reads, ResultKind::Answer, effects)?;
                reason.map(|reason| PendingCall::New { reason: Some(reason) })
            }
        };
        Ok(pending.map_or(lookup, LookupResult::Pending))
    }

    /// Why the stored result of `id`, which otherwise matches its request, is stale. Returns `None` if it is not.
    fn find_stale_reason(&self, id: &str, reads: Option<&ReadSet>, kind: ResultKind) -> Option<RerunReason> {
        let state = self.state();
        let execution_number = match kind {
            ResultKind::Answer => state.calls.get(id)?.execution_number,
            ResultKind::OnlineCommand | ResultKind::OfflineCommand { .. } => state.commands.get(id)?.execution_number,
        };
        self.changes.find_stale_reason(execution_number, reads, kind)
    }

    /// Why the finished work `id` runs again although its request is unchanged. Returns `None` if its result is reused.
    /// Fails if that depends on a choice that the user has not made.
    pub fn find_refresh_reason(
        &self,
        id: &str,
        reads: Option<&ReadSet>,
        kind: ResultKind,
        effects: &dyn EffectPolicy,
    ) -> Result<Option<RerunReason>, Failure> {
        let Some(reason) = self.find_stale_reason(id, reads, kind) else { return Ok(None) };
        match self.changes.policy.get() {
            _ if matches!(kind, ResultKind::OfflineCommand { .. }) => Ok(Some(reason)),
            Some(StalePolicy::Refresh) => Ok(Some(reason)),
            Some(StalePolicy::Keep) => Ok(None),
            None => effects.report_stale_result(id, &reason).map(|()| None),
        }
    }

    /// Whether a command that runs again for `reason` keeps its stored output if only its timings differ. New timings
    /// would change the prompts that quote them, and repeat calls that the user has not chosen to repeat.
    pub fn may_keep_timings(&self, reason: &RerunReason) -> bool {
        matches!(reason, RerunReason::HeadMoved) || self.changes.policy.get() == Some(StalePolicy::Keep)
    }

    /// A completed command is reused like a call. Its output rarely repeats exactly, so running it again would also
    /// invalidate every call that reads it.
    pub fn look_up_command(
        &self,
        context: &Context,
        id: &str,
        hash: &str,
    ) -> Result<CommandOutput, Option<RerunReason>> {
        let state = self.state();
        let record: &CommandRecord = find_reusable_record(&state, context.retention, id, hash)?;
        let output = record.output.clone().filter(|_| record.progress.status == Status::Completed);
        output.ok_or(Some(RerunReason::CommandUnsuccessful))
    }

    /// The stored answer to the approval `id`, if it was given for the same `identity`.
    pub fn look_up_approval(&self, context: &Context, id: &str, identity: &ApprovalIdentity) -> Option<bool> {
        find_reusable_record::<ApprovalRecord>(&self.state(), context.retention, id, identity).ok()?.approved
    }
}

/// The failure of `record`, if a recovery phase handles it. A call that produced no answer is sent again instead, unless
/// its recovery phase has already completed.
fn find_recovered_failure(state: &RunState, record: &CallRecord, context: &Context) -> Option<Failure> {
    let kind = record.failure_kind?;
    let (_, recovery_id) = context.phase.recoveries.iter().find(|(rule, _)| rule.covers_failure(kind))?;
    let is_recovered = state.phases.get(recovery_id).is_some_and(|phase| phase.progress.status == Status::Completed);
    let (message, value) = (record.progress.error.clone()?, record.failure_value.clone().map(Box::new));
    (kind.is_bad_answer() || is_recovered).then_some(Failure { kind, message, value })
}
