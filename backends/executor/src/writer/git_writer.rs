//! The writers of a real run: reuses a stored change, or runs rounds until one is accepted.

use std::fmt::Display;
use std::rc::Rc;

use async_trait::async_trait;
use dw_ir::Failure;
use dw_journal::{Event, GitEvent, Status};
use dw_planner::{PlannedWriter, WorkspaceAssignment, WorkspaceOwner};

use crate::calls::commands::CommandExecutor;
use crate::calls::runner::CallRunner;
use crate::calls::semaphore::Permit;
use crate::context::Context;
use crate::error::{ExecutionError, Locate, Outcome};
use crate::halt::HaltState;
use crate::modes::effects::EffectPolicy;
use crate::results::reuse::RerunReason;
use crate::workspace::manager::WorkspaceManager;
use crate::workspace::view::WorkspaceView;
use crate::writer::integrate::{
    add_to_integration_branch, integrate_change, remove_revoked_change, resume_integration,
};
use crate::writer::produce::{Production, produce_candidate};
use crate::writer::round::{Round, RoundLoader, RoundProgress};
use crate::writer::runner::WriterRunner;
use crate::writer::select::{Selection, select_candidate};
use crate::writer::session::WriterSession;
use crate::writer::task::WriterTask;
use crate::writer::verify::{Verdict, verify_candidate};

pub(crate) struct GitWriterRunner<'a> {
    pub calls: Rc<CallRunner<'a>>,
    pub commands: CommandExecutor<'a>,
    pub workspaces: Rc<WorkspaceManager<'a>>,
    pub halt: Rc<HaltState<'a>>,
    pub effects: &'a dyn EffectPolicy,
}

#[async_trait(?Send)]
impl WriterRunner for GitWriterRunner<'_> {
    fn enter_workspace(
        &self,
        assignment: Option<&WorkspaceAssignment>,
        owner: WorkspaceOwner,
        context: &Context,
        view: &WorkspaceView,
    ) -> Result<WorkspaceView, Failure> {
        let Some(assignment) = assignment else { return Ok(view.clone()) };
        let key = assignment.format_key(owner, &context.path);
        Ok(self.workspaces.claim_task_workspace(key, assignment.has_network, view)?)
    }

    async fn run_writer(&self, writer: &PlannedWriter, context: &Context, view: &WorkspaceView) -> Outcome {
        let Self { calls, commands, workspaces, halt, effects } = self;
        let task = &WriterTask::new(writer, context, workspaces)?;
        let (id, results) = (&task.id, commands.results);
        let view = self.enter_workspace(writer.workspace.as_ref(), WorkspaceOwner::Writer, context, view);
        let view = &view.with_location(id)?;
        let workspace = view.task().expect("the planner assigns a workspace to each writer or to one of its ancestors");
        let _running = workspaces.track_running_writer();

        let round = RoundLoader { task, view, results, branch: workspaces.get_open_branch() }.load_current_round()?;
        let (is_complete, reuse_event) = match task.is_command() {
            true => (results.state().find_change(id).is_some_and(|it| it.is_command_complete), Event::CommandCached),
            false => (results.get_call_status(id) == Some(Status::Completed), Event::AgentCached),
        };
        let is_reused = is_complete && matches!(round.progress, RoundProgress::Accepted { .. });
        if !is_reused {
            effects.begin_writer(id, round.get_rerun_reason().map(|reason| reason as &dyn Display))?;
        }
        let branch = workspaces.open_branch().await.with_location(id)?;
        let parent = view.get_revision().unwrap_or(branch.workspace().base());
        let session = WriterSession {
            task,
            view,
            workspace,
            parent,
            branch,
            workspaces,
            calls,
            commands: *commands,
            results,
            halt,
        };
        let outcome = match round.progress {
            RoundProgress::Accepted { output, change } if is_reused => {
                let added = add_to_integration_branch(&session, &change).await.with_location(id);
                added.inspect(|()| session.record_event(id, reuse_event)).map(|()| output)
            }
            _ => return run_rounds(&session, round).await,
        };
        outcome.map_err(|failure| halt.report_failure(failure))
    }
}

/// Holds one permit for all of the writer's calls and commands, and completes the writer's record.
async fn run_rounds(session: &WriterSession<'_, '_>, round: Round<'_>) -> Outcome {
    let WriterSession { task, workspace, results, .. } = session;
    let permit = session.calls.acquire_permit(&task.id, task.context).await?;
    if !task.is_command() && (round.number > 0 || !round.is_pending()) {
        session.record_event(&task.id, Event::AgentResumed);
    }
    workspace.worktree.has_unintegrated_work.set(true);
    let outcome = run_repair_loop(session, round, &permit).await;
    workspace.worktree.has_unintegrated_work.set(outcome.is_err());
    let output = outcome.map_err(|failure| {
        session.record_failure(&failure);
        session.halt.report_failure(failure)
    })?;
    if task.is_command() {
        session.record_event(&task.id, GitEvent::CommandIntegrated);
        return results.sync_to_disk().await.map(|()| output);
    }
    // The writer's output is that of the accepted round, which can be a repair.
    if results.state().calls.get(&task.id).is_some_and(|first_round| first_round.output.as_ref() != Some(&output)) {
        session.record_event(&task.id, Event::AgentOutput { output: output.clone() });
    }
    session.record_event(&task.id, Event::AgentCompleted);
    results.sync_to_disk().await.map(|()| output)
}

async fn run_repair_loop<'a>(session: &'a WriterSession<'a, '_>, mut round: Round<'a>, permit: &Permit<'_>) -> Outcome {
    let WriterSession { task, view, results, branch, .. } = *session;
    let rounds = RoundLoader { task, view, results, branch: Some(branch) };
    let fail_writer = |failure| session.fail_writer(failure);
    // An earlier execution can have ended between a rejection and the removal of the rejected change.
    remove_revoked_change(session).await.map_err(fail_writer)?;
    loop {
        if let RoundProgress::Accepted { output, change } = round.progress {
            return resume_integration(session, &change).await.map(|()| output).map_err(fail_writer);
        }
        let verdict = match produce_candidate(session, &round, permit).await? {
            Production::Captured(candidate) => verify_candidate(session, &round.request, candidate, permit).await?,
            Production::Rejected { tree, reason } => Verdict::Rejected { tree, reason },
            Production::Lost => {
                round = rounds.restart_first_round(RerunReason::WorktreeMissing)?;
                continue;
            }
        };
        remove_revoked_change(session).await.map_err(fail_writer)?;
        match select_candidate(verdict, round.number, task.writer.repairs) {
            Selection::Integrate(selected) => {
                return integrate_change(session, round.request.id(), selected).await.map_err(fail_writer);
            }
            Selection::Repair { tree, reason } => round = rounds.load_repair(round.number + 1, tree, &reason)?,
            Selection::Fail { reason } => {
                let worktree = session.get_worktree_path();
                return Err(fail_writer(ExecutionError::ChangeRejected { reason, worktree }.into()));
            }
        }
    }
}
