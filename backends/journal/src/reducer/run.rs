//! Applies the events of the run as a whole and of its phases.

use std::collections::HashSet;

use dw_ir::PauseReason;
use serde_json::Value;

use crate::event::{Event, RunResult};
use crate::reducer::git::update_change;
use crate::state::git::ReviewArtifact;
use crate::state::inputs::ExecutionInputs;
use crate::state::progress::{Progress, Status};
use crate::state::run::{Execution, RunState};
use crate::state::work::PhaseRecord;

pub(super) fn apply_run_event(state: &mut RunState, event: &Event, timestamp: &str) {
    match event {
        Event::RunResumed { settings, rerun } => {
            state.settings = (**settings).clone();
            invalidate_results(state, rerun);
            state.review_session = None;
            // A model that has never answered may be a mistake that the user has since corrected.
            let calls = &state.calls;
            state.inherited_model.take_if(|model| {
                !calls.values().any(|call| call.model.as_ref() == Some(model) && call.output.is_some())
            });
            state.inputs.remove(&(state.execution.number + 1));
            reopen_run(state, Status::Pending);
        }
        Event::RunStarted { pid, phases } => start_execution(state, *pid, phases, timestamp),
        Event::RunCheckout { status_hash } => {
            state.inputs.insert(state.execution.number, ExecutionInputs::StatusHash(status_hash.clone()));
        }
        Event::RunSnapshot { snapshot, stale_policy } => {
            // The snapshot of a detached execution is recorded before that execution starts.
            let number = state.execution.number + u32::from(state.progress.status == Status::Pending);
            state.inputs.insert(number, ExecutionInputs::Snapshot(snapshot.clone(), *stale_policy));
        }
        Event::RunCheckoutChanged { in_flight } => {
            state.execution.is_checkout_changed = true;
            state.execution.in_flight_during_change.extend(in_flight.iter().cloned());
        }
        Event::RunModel { model } => state.inherited_model = Some(model.clone()),
        Event::RunStopping => state.progress.status = Status::Stopping,
        Event::RunCompleted(result) => {
            state.result = match result {
                RunResult::Result(value) => Some(value.clone()),
                RunResult::ResultOf(phase) => state.outputs.get(phase).cloned(),
            };
            close_run(state, timestamp, Status::Completed, None, None);
        }
        Event::RunFailed { error } => close_run(state, timestamp, Status::Failed, Some(error), None),
        Event::RunStopped { error, stop_reason } => {
            close_run(state, timestamp, Status::Stopped, Some(error), *stop_reason);
        }
        _ => {}
    }
}

pub(super) fn apply_phase_event(state: &mut RunState, id: &str, event: &Event, timestamp: &str) {
    let create_record =
        || PhaseRecord { id: id.to_owned(), progress: Progress::start_at(timestamp), calls: Default::default() };
    let progress = &mut state.phases.entry(id.to_owned()).or_insert_with(create_record).progress;
    match event {
        Event::PhaseStarted => *progress = Progress::start_at(timestamp),
        Event::PhaseItems(count) => drop(state.execution.items.insert(id.to_owned(), *count)),
        Event::PhaseContinued { .. } => state.execution.tolerated_failures += 1,
        Event::PhaseCompleted { output } => {
            progress.end_at(timestamp, Status::Completed, None);
            state.outputs.extend(output.clone().map(|output| (id.to_owned(), output)));
        }
        Event::PhaseSkipped => {
            progress.end_at(timestamp, Status::Skipped, None);
            state.outputs.insert(id.to_owned(), Value::Null);
        }
        Event::PhaseFailed { error } => progress.end_at(timestamp, Status::Failed, Some(error)),
        _ => {}
    }
}

/// Prevents reuse of the stored results of the calls, commands and approvals `ids`.
fn invalidate_results(state: &mut RunState, ids: &[String]) {
    state.rerun.extend(ids.iter().cloned());
    for worker in state.list_workers_verified_by(ids) {
        update_change(state, &worker, |change| change.is_verdict_invalidated = true);
    }
}

fn start_execution(state: &mut RunState, pid: u32, phases: &[String], timestamp: &str) {
    reopen_run(state, Status::Running);
    state.progress.started_at.get_or_insert_with(|| timestamp.to_owned());
    state.pid = Some(pid);
    state.script_views.start_execution(&state.settings.workflow.hash);
    let declared: HashSet<_> = phases.iter().collect();
    state.outputs.retain(|phase, _| declared.contains(phase));
    state.execution = Execution {
        number: state.execution.number + 1,
        started_at: timestamp.to_owned(),
        phases: phases.to_vec(),
        ..Execution::default()
    };
}

fn reopen_run(state: &mut RunState, status: Status) {
    state.progress = Progress { status, started_at: state.progress.started_at.take(), ..Progress::default() };
    state.stop_reason = None;
    state.result = None;
    state.review_artifacts.clear();
}

/// Also ends the phases, calls and commands that a killed runner left open.
fn close_run(
    state: &mut RunState,
    timestamp: &str,
    status: Status,
    error: Option<&String>,
    stop_reason: Option<PauseReason>,
) {
    state.progress.end_at(timestamp, status, error);
    state.stop_reason = stop_reason;
    state.pid = None;
    let reviewed = state.git.as_ref().filter(|git| git.has_changes()).zip(state.review_session.as_ref());
    let artifact = reviewed.map(|(git, session_id)| ReviewArtifact::new(&state.id, git, session_id, status, timestamp));
    state.review_artifacts = artifact.into_iter().collect();
    state.execution.queued.clear();
    let calls = state.calls.values_mut().map(|call| (&mut call.progress, Status::Stopped));
    let commands = state.commands.values_mut().map(|command| (&mut command.progress, Status::Stopped));
    let phases = state.phases.values_mut().map(|phase| (&mut phase.progress, Status::Failed));
    for (progress, status) in calls.chain(commands).chain(phases).filter(|(it, _)| !it.status.is_terminal()) {
        progress.end_at(timestamp, status, error);
    }
}
