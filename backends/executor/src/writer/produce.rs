//! Step 1 of a round: runs the worker, or restores its stored edits, and captures the edits as a candidate.

use async_trait::async_trait;
use dw_agent::{SandboxDenial, WorkingDirectories};
use dw_git::{Candidate, Id, Marker};
use dw_ir::Failure;
use dw_journal::{Assignment, GitEvent, Rejection};

use crate::calls::commands::format_command_result;
use crate::calls::hooks::CallHooks;
use crate::calls::runner::CallSite;
use crate::calls::semaphore::Permit;
use crate::error::{ExecutionError, Locate, Outcome};
use crate::results::store::PendingCall;
use crate::workspace::program::ProgramFailure;
use crate::writer::request::{MutatingCommand, WorkerRequest};
use crate::writer::round::{Round, RoundProgress};
use crate::writer::session::WriterSession;
use crate::writer::verify::UnverifiedCandidate;

/// The most ignored paths that are recorded for a verifier's prompt.
const MAX_IGNORED_PATHS: usize = 100;

pub(super) enum Production {
    Captured(UnverifiedCandidate),
    /// The edits are outside the ownership or cannot be committed. `tree` has those that a tree can represent.
    Rejected {
        tree: Id,
        reason: String,
    },
    /// The files that the round starts from no longer exist.
    Lost,
}

pub(super) async fn produce_candidate(
    session: &WriterSession<'_, '_>,
    round: &Round<'_>,
    permit: &Permit<'_>,
) -> Result<Production, Failure> {
    let worker = Worker { session, round };
    let output = match &round.progress {
        RoundProgress::Answered { output, candidate } if worker.restore_edits(*candidate).await? => output.clone(),
        RoundProgress::Pending(pending)
            if round.initial_tree.is_none_or(|tree| session.branch.workspace().has_object(tree)) =>
        {
            worker.run_request(pending, permit).await?
        }
        RoundProgress::Answered { .. }
        | RoundProgress::Pending(_)
        | RoundProgress::Accepted { .. }
        | RoundProgress::Rejected(_) => return Ok(Production::Lost),
    };
    let captured = worker.capture_edits().await.map_err(|failure| session.fail_writer(failure))?;
    // The call of round 0 completes with the whole writer.
    if let (1.., WorkerRequest::Agent(request)) = (round.number, &round.request) {
        session.calls.complete_call(request, session.task.context).await?;
    }
    Ok(match captured {
        Ok(candidate) => Production::Captured(UnverifiedCandidate::new(candidate, output)),
        Err((tree, reason)) => Production::Rejected { tree, reason },
    })
}

/// The contents of [`Marker::Worker`] while the worktree has edits that could not be captured and were recorded as `tree`.
fn format_rejected_marker(tree: Id) -> String {
    format!("rejected {tree}")
}

struct Worker<'a, 'run> {
    session: &'a WriterSession<'a, 'run>,
    round: &'a Round<'a>,
}

impl Worker<'_, '_> {
    async fn run_request(&self, pending: &PendingCall, permit: &Permit<'_>) -> Outcome {
        let session @ WriterSession { workspace, workspaces, results, calls, task, .. } = self.session;
        let directories = self.prepare_initial_files().await?;
        let assignment = workspace.worktree.name.format_branch_name(&results.state().id).map(|branch| Assignment {
            workspace_key: workspace.key.clone(),
            worktree_path: directories.cwd.clone(),
            branch,
        });
        match &self.round.request {
            WorkerRequest::Agent(request) => {
                let site = CallSite { permit, directories, assignment, hooks: self };
                calls.execute_request(request, pending, site, task.context).await
            }
            WorkerRequest::Command(command) => {
                session.halt.check_can_start(&task.context.cancel)?;
                assignment.into_iter().for_each(|it| session.record_event(&command.id, GitEvent::CommandAssigned(it)));
                self.run_command(command, workspaces.map_working_directory(directories)).await
            }
        }
    }

    async fn run_command(&self, command: &MutatingCommand, directories: WorkingDirectories) -> Outcome {
        let (commands, context, job) =
            (self.session.commands, self.session.task.context, command.create_job(directories));
        let process = async {
            let output = commands.run_process(&job.request, &context.cancel).await?;
            // As for any command step, a fault of the sandbox is not a result, even under `allowFailure`.
            let is_offline_by_default = command.program.network.is_none() && !job.request.permissions.network;
            if is_offline_by_default && output.find_sandbox_denial() == Some(SandboxDenial::Network) {
                return Err(ExecutionError::CommandNeedsNetwork { exit: job.describe_exit(&output) }.into());
            }
            Ok(output)
        };
        commands.record_command(&job, context, process).await.map(|output| format_command_result(&output))
    }

    /// Prepares the files that the worker starts from, and marks the worktree as belonging to this request.
    async fn prepare_initial_files(&self) -> Result<WorkingDirectories, Failure> {
        let (session, request) = (self.session, &self.round.request);
        match self.round.initial_tree {
            // No tree can represent a nested repository or an edited submodule, so the repair continues in place.
            Some(tree) if self.has_marker(format_rejected_marker(tree)).await? => {}
            tree => self.prepare_worktree(tree.unwrap_or(session.parent.tree)).await?,
        }
        let (directories, hash) = (session.get_directories().await?, request.fingerprint().hash.clone());
        session.workspace.worktree.mark_dirty();
        // Without the setup marker, any later check-out removes the ignored files that the worker writes.
        let update_markers = session.with_checkout(move |checkout| {
            checkout.remove_marker(Marker::Setup).and_then(|()| checkout.write_marker(Marker::Worker, &hash))
        });
        update_markers.await.map(|()| directories).with_location(request.id())
    }

    async fn prepare_worktree(&self, tree: Id) -> Result<(), Failure> {
        let session @ WriterSession { workspaces, task, .. } = self.session;
        match workspaces.prepare_worktree(session.create_setup_request(&self.round.request, tree), task.context).await {
            // The rejected change may be what fails the setup, and only the repair can correct it.
            Err(ProgramFailure::Defect(_)) if self.round.number > 0 => session.discard_changes(tree).await,
            outcome => Ok(outcome.map(drop)?),
        }
    }

    async fn has_marker(&self, contents: String) -> Result<bool, Failure> {
        let session @ WriterSession { workspace, workspaces, .. } = self.session;
        workspaces.open_existing_worktree(&workspace.worktree).await.map_err(|failure| session.fail_writer(failure))?;
        let has_marker =
            workspace.worktree.with_checkout(move |checkout| Ok(checkout.has_marker(Marker::Worker, &contents)));
        Ok(has_marker.await? == Some(true))
    }

    /// Makes the worktree hold the edits of a worker that answered in an earlier execution. Returns false if neither
    /// the `candidate` tree nor the uncaptured edits still exist.
    async fn restore_edits(&self, candidate: Option<Id>) -> Result<bool, Failure> {
        let session @ WriterSession { branch, workspace, workspaces, results, .. } = self.session;
        let request = &self.round.request;
        // If Git has garbage-collected the candidate's tree, applying a copy of its commit writes that tree again.
        let accepted = results.state().find_change(request.id()).and_then(|change| change.last_accepted.clone());
        if let Some(change) = accepted.filter(|change| branch.has_change(change)) {
            branch.apply_change(&change, session.parent).await.map_err(|failure| session.fail_writer(failure))?;
        }
        let Some(tree) = candidate.filter(|tree| branch.workspace().has_object(*tree)) else {
            return self.has_marker(request.fingerprint().hash.clone()).await;
        };
        let check_out = workspaces.check_out_contents(&workspace.worktree, session.create_contents(tree));
        check_out.await.map(|()| true).map_err(|failure| session.fail_writer(failure))
    }

    /// Records the candidate and removes the worker's ignored files, or records why the edits cannot be a candidate.
    async fn capture_edits(&self) -> Result<Result<Candidate, (Id, String)>, Failure> {
        let session @ WriterSession { task, .. } = self.session;
        let (id, parent, ownership) = (self.round.request.id(), session.parent, task.ownership.clone());
        let candidate =
            match session.with_checkout(move |checkout| Candidate::capture(checkout, parent, &ownership)).await {
                Ok(candidate) => candidate,
                Err(failure) if failure.is_recoverable() => return self.reject_edits(failure.message).await.map(Err),
                Err(failure) => return Err(failure),
            };
        let mut ignored_paths = session.restore_ignored_files(candidate.tree()).await?;
        ignored_paths.truncate(MAX_IGNORED_PATHS);
        // A candidate that an earlier execution captured keeps what was recorded then.
        let stored =
            session.results.state().find_change(id).filter(|it| it.candidate_hash == Some(candidate.tree())).cloned();
        let is_amended = stored.as_ref().is_some_and(|change| {
            change.is_amended
                && change.checks_hash.as_ref() == Some(&task.checks_hash)
                && change.setup_hash.as_ref() == Some(&task.setup_hash)
        });
        session.record_candidate(
            id,
            &candidate,
            stored.map_or(ignored_paths, |change| change.ignored_paths),
            is_amended,
        );
        Ok(Ok(candidate))
    }

    async fn reject_edits(&self, reason: String) -> Result<(Id, String), Failure> {
        let session = self.session;
        let tree = session.with_checkout(|checkout| Ok(checkout.snapshot_committable_tree())).await?;
        let rejection = Rejection { reason: reason.clone(), tree: Some(tree) };
        session.record_event(self.round.request.id(), GitEvent::Rejected(rejection));
        session
            .with_checkout(move |checkout| checkout.write_marker(Marker::Worker, &format_rejected_marker(tree)))
            .await?;
        Ok((tree, reason))
    }
}

#[async_trait(?Send)]
impl CallHooks for Worker<'_, '_> {
    async fn reset_workspace(&self) -> Result<bool, Failure> {
        self.prepare_initial_files().await.map(|_| true)
    }
}
