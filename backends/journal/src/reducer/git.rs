//! Applies the events about candidates and the integration branch.

use std::sync::Arc;

use dw_git::{Integration, Verified};

use crate::git_event::GitEvent;
use crate::state::git::{ChangeRecord, GitState};
use crate::state::progress::Status;
use crate::state::run::RunState;

/// `worker` is the record's call id, which is empty for an event of the branch.
pub(super) fn apply_git_event(state: &mut RunState, worker: &str, event: &GitEvent) {
    match event {
        GitEvent::Reviewer { session_id } => state.review_session = Some(session_id.clone()),
        GitEvent::Started { repository_root, common_dir, baseline, worktree_root } => {
            state.git = Some(GitState {
                repository_root: repository_root.clone(),
                common_dir: common_dir.clone(),
                worktree_root: worktree_root.clone(),
                baseline: baseline.clone(),
                integration_branch: Integration::format_branch_name(&state.id),
                integration: Arc::new(Integration::new(baseline.base)),
                pending_update: None,
                run_id: state.id.clone(),
            });
        }
        GitEvent::ScriptView { key, revision, is_timing_dependent } => {
            state.script_views.record_view(key, *revision, *is_timing_dependent);
        }
        GitEvent::CommandAssigned(assignment) => {
            state.commands.shift_remove(worker);
            state.command_changes.insert(worker.to_owned(), assignment.clone().into());
        }
        GitEvent::CommandIntegrated => complete_command(state, worker),
        GitEvent::Candidate { tree, paths, checks_hash, setup_hash, ignored_paths, is_amended } => {
            update_change(state, worker, |change| {
                (change.ignored_paths, change.is_amended, change.is_command_complete) =
                    (ignored_paths.clone(), *is_amended, false);
                (change.candidate_hash, change.changed_paths) = (Some(*tree), Some(paths.clone()));
                (change.checks_hash, change.setup_hash) = (Some(checks_hash.clone()), setup_hash.clone());
                (change.verdict, change.is_verdict_invalidated) = (None, false);
            })
        }
        GitEvent::Rejected(rejection) => {
            update_change(state, worker, |change| change.verdict = Some(Err(rejection.clone())));
        }
        GitEvent::Verified(verified) => apply_acceptance(state, worker, verified),
        GitEvent::Integrating(update) => {
            if let Some(git) = &mut state.git {
                git.pending_update = Some(update.clone());
            }
        }
        GitEvent::Integrated => apply_pending_update(state),
    }
}

/// Has no effect unless `worker` has a change record.
pub(super) fn update_change(state: &mut RunState, worker: &str, update: impl FnOnce(&mut ChangeRecord)) {
    state.command_changes.get_mut(worker).or_else(|| state.calls.get_mut(worker)?.change.as_mut()).map(update);
}

/// A script observes a mutating command's result when its change is integrated, not when its process exits.
fn complete_command(state: &mut RunState, id: &str) {
    update_change(state, id, |change| change.is_command_complete = true);
    if let Some(command) = state.commands.get_mut(id) {
        (command.progress.status, command.progress.error) = (Status::Completed, None);
    }
    state.completion_count += 1;
    state.completion_ranks.insert(id.to_owned(), state.completion_count);
    if state.find_change(id).is_some_and(|change| change.commit.is_some()) {
        state.script_views.record_finished_writer(id);
    }
}

fn apply_acceptance(state: &mut RunState, worker: &str, verified: &Verified) {
    let mut tree = None;
    update_change(state, worker, |change| {
        tree = change.candidate_hash;
        (change.verdict, change.last_accepted) = (Some(Ok(verified.clone())), Some(verified.clone()));
    });
    // The record of round 0 describes the accepted change, whichever round produced it.
    update_change(state, verified.call_id(), |change| {
        (change.candidate_hash, change.changed_paths) = (tree, Some(verified.paths().to_vec()));
        (change.commit, change.integrated) = (verified.commit(), verified.commit().is_none().then_some(true));
    });
}

fn apply_pending_update(state: &mut RunState) {
    let Some(git) = &mut state.git else { return };
    state.script_views.discard_earlier_views();
    let Some(update) = git.pending_update.take() else { return };
    let added = update.added().to_vec();
    let removed = Arc::make_mut(&mut git.integration).apply(update);
    for (entries, is_integrated) in [(removed, false), (added, true)] {
        for verified in entries.iter().map(|entry| entry.change()) {
            update_change(state, verified.call_id(), |change| {
                if change.commit == verified.commit() {
                    change.integrated = Some(is_integrated);
                }
            });
        }
    }
}
