//! Applies the events of one model call, and updates the run's budget counters with them.

use dw_agent::Usage;
use dw_ir::Impact;

use crate::event::{CallFailure, CallKind, CallStart, Event};
use crate::state::progress::{Progress, Status};
use crate::state::run::RunState;
use crate::state::work::CallRecord;

/// Replaces the record of the call `id`. A call that continues after an interruption keeps its thread and usage.
pub(super) fn start_call(
    state: &mut RunState,
    phase: &str,
    id: &str,
    kind: CallKind,
    start: &CallStart,
    timestamp: &str,
) {
    state.rerun.swap_remove(id);
    if start.assignment.is_some() {
        state.command_changes.shift_remove(id);
    }
    // A script's call outside any `phase()` has a phase id for which no record exists.
    if let Some(phase) = state.phases.get_mut(phase) {
        phase.calls.insert(id.to_owned());
    }
    state.agent_calls_used += u32::from(start.charged);
    let call = state.calls.entry(id.to_owned()).or_default();
    let earlier = std::mem::take(call);
    *call = CallRecord {
        id: id.to_owned(),
        fingerprint: start.fingerprint.clone(),
        phase_id: phase.to_owned(),
        progress: Progress::start_at(timestamp),
        prompt: start.prompt.clone(),
        output_schema: start.output_schema.clone(),
        input: start.input.clone(),
        read_patterns: start.read_patterns.clone(),
        model: start.model_selection.model.clone(),
        reasoning_effort: start.model_selection.effort.clone(),
        change: start.assignment.clone().map(Into::into),
        kind,
        attempts: 1,
        charged: true,
        execution_number: state.execution.number,
        ..CallRecord::default()
    };
    if !start.charged {
        (call.thread_id, call.thread_usage, call.usage) = (earlier.thread_id, earlier.thread_usage, earlier.usage);
    }
}

pub(super) fn apply_call_event(state: &mut RunState, id: &str, event: &Event, timestamp: &str) {
    let Some(call) = state.calls.get_mut(id) else { return };
    match event {
        Event::AgentThread { thread_id } if call.thread_id.as_ref() != Some(thread_id) => {
            call.thread_id = Some(thread_id.clone());
            call.thread_usage = Usage::default();
        }
        Event::AgentUsage(usage) => {
            call.usage += *usage;
            call.thread_usage += *usage;
            state.usage += *usage;
        }
        Event::AgentSchemaRepair { attempt, .. } => call.attempts = *attempt,
        Event::AgentOutput { output } => {
            call.output = Some(output.clone());
            state.script_views.discard_earlier_views();
        }
        Event::AgentResumed => {
            call.progress = Progress { started_at: call.progress.started_at.take(), ..Progress::start_at(timestamp) };
            call.failure_kind = None;
        }
        Event::AgentCompleted | Event::VerifierCompleted => call.progress.end_at(timestamp, Status::Completed, None),
        Event::AgentFailed(CallFailure { error, kind, value })
        | Event::VerifierFailed(CallFailure { error, kind, value }) => {
            let class = kind.classify();
            let status = match class.impact {
                Impact::Cancellation | Impact::Pause(_) => Status::Stopped,
                Impact::Abort | Impact::Recoverable => Status::Failed,
            };
            call.progress.end_at(timestamp, status, Some(error));
            call.failure_kind = Some(*kind);
            call.failure_value.clone_from(value);
            if call.charged && class.is_refundable && call.output.is_none() && call.usage.total_tokens() == 0 {
                call.charged = false;
                state.agent_calls_used = state.agent_calls_used.saturating_sub(1);
            }
        }
        _ => {}
    }
}
