//! Applies the events that name a call, a command or an approval.

use crate::event::{CallKind, Event};
use crate::reducer::call::{apply_call_event, start_call};
use crate::state::progress::{Progress, Status};
use crate::state::run::RunState;
use crate::state::work::{ApprovalRecord, CommandRecord};

pub(super) fn apply_work_event(state: &mut RunState, phase: &str, id: &str, event: &Event, timestamp: &str) {
    update_completion_order(state, id, event);
    if matches!(event, Event::AgentQueued) {
        state.execution.queued.insert(id.to_owned());
        return;
    }
    state.execution.queued.swap_remove(id);
    match event {
        Event::AgentStarted(start) => start_call(state, phase, id, CallKind::Agent, start, timestamp),
        Event::VerifierStarted(start) => start_call(state, phase, id, CallKind::Verifier, start, timestamp),
        Event::AgentCached | Event::CommandCached => {
            // Reusing a writer also reuses its repairs and verifiers.
            let rounds: Vec<_> = state.iter_rounds(id).flat_map(|(worker, _)| state.list_round_calls(worker)).collect();
            state.execution.reused.insert(id.to_owned());
            state.execution.reused.extend(rounds);
        }
        Event::CommandStarted { hash, argv, read_patterns, network_access } => {
            state.rerun.swap_remove(id);
            let command = CommandRecord {
                id: id.to_owned(),
                hash: hash.clone(),
                phase_id: phase.to_owned(),
                progress: Progress::start_at(timestamp),
                argv: argv.clone(),
                read_patterns: read_patterns.clone(),
                network_access: *network_access,
                output: None,
                execution_number: state.execution.number,
            };
            state.commands.insert(id.to_owned(), command);
        }
        Event::CommandCompleted(output) => {
            let Some(command) = state.commands.get_mut(id) else { return };
            command.output = Some(output.clone());
            command.progress.end_at(timestamp, Status::Completed, None);
        }
        Event::CommandFailed { error } => {
            let Some(command) = state.commands.get_mut(id) else { return };
            command.progress.end_at(timestamp, Status::Failed, Some(error));
        }
        Event::ApprovalRequested { message, integrated_work } => {
            state.rerun.swap_remove(id);
            // Release 0.3.0 did not record the work, which was then the head of the integration branch.
            let branch = state.git.as_ref().filter(|git| git.has_changes());
            let get_branch_tree = || branch.map_or_default(|git| git.integration.head().tree.to_string());
            let approval = ApprovalRecord {
                phase_id: phase.to_owned(),
                message: message.clone(),
                integrated_work: integrated_work.clone().unwrap_or_else(get_branch_tree),
                approved: None,
            };
            state.approvals.insert(id.to_owned(), approval);
            state.execution.gates.insert(id.to_owned());
        }
        Event::ApprovalAnswered { approved } => {
            let Some(approval) = state.approvals.get_mut(id) else { return };
            approval.approved = Some(*approved);
            if *approved && !state.progress.status.is_terminal() {
                state.execution.gates.shift_remove(id);
            }
        }
        _ => apply_call_event(state, id, event, timestamp),
    }
}

/// Tracks the order in which work finishes, which a resumed script must observe again.
fn update_completion_order(state: &mut RunState, id: &str, event: &Event) {
    match event {
        Event::AgentCompleted | Event::CommandCompleted(_) | Event::ApprovalAnswered { .. } => {
            state.completion_count += 1;
            state.completion_ranks.insert(id.to_owned(), state.completion_count);
        }
        Event::AgentQueued
        | Event::AgentStarted(_)
        | Event::CommandStarted { .. }
        | Event::ApprovalRequested { .. } => drop(state.completion_ranks.remove(id)),
        _ => {}
    }
    if matches!(event, Event::AgentCompleted | Event::AgentCached | Event::CommandCached)
        && state.find_change(id).is_some_and(|change| change.commit.is_some())
    {
        state.script_views.record_finished_writer(id);
    }
}
