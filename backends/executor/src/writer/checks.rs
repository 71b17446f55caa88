//! Runs `runtime.setup` and `verification.commands` on a candidate, and reverts or adopts what they write.

use dw_git::Candidate;
use dw_ir::Failure;
use dw_journal::hash_check;

use crate::workspace::program::{ProgramFailure, create_program_job, run_program};
use crate::writer::request::WorkerRequest;
use crate::writer::session::WriterSession;

pub(super) enum CheckOutcome {
    Passed,
    /// The commands passed, and modified owned files. This candidate has those modifications, and is not checked yet.
    Amended(Candidate),
    Failed {
        reason: String,
    },
}

/// The worktree must hold `candidate` and none of the worker's ignored files. Afterwards, the files that Git does not
/// ignore are exactly `candidate`, or the amended candidate if `may_amend` allows one.
///
/// An error means that no verdict was reached. A fault of the environment is an error, so that it uses no repair.
pub(super) async fn check_candidate(
    session: &WriterSession<'_, '_>,
    worker: &WorkerRequest<'_>,
    candidate: &Candidate,
    may_amend: bool,
) -> Result<CheckOutcome, Failure> {
    let outcome = match run_commands(session, worker, candidate).await {
        Ok(()) => Ok(CheckOutcome::Passed),
        Err(ProgramFailure::Defect(failure)) => Ok(CheckOutcome::Failed { reason: failure.message }),
        Err(ProgramFailure::Fault(mut failure)) if failure.is_recoverable() => {
            failure.message += &format!(
                "\nThe change is kept and no repair was used. Correct the workflow or the environment, and a resume \
                 checks the change again. `--rerun {}` starts without it.",
                session.task.id
            );
            Err(failure)
        }
        Err(ProgramFailure::Fault(failure)) => return Err(failure),
    };
    let worktree = &session.workspace.worktree;
    if !worktree.is_dirty() {
        return outcome;
    }
    if !may_amend || !matches!(outcome, Ok(CheckOutcome::Passed)) {
        session.discard_changes(candidate.tree()).await.map_err(|failure| session.fail_writer(failure))?;
        return outcome;
    }
    let (original, ownership) = (candidate.clone(), session.task.ownership.clone());
    let source = session.workspaces.get_provision_source().await?;
    let amended = session.with_checkout(move |checkout| {
        let amended = original.amend(checkout, &ownership)?;
        checkout.provision(&source).map(|()| amended)
    });
    let amended = amended.await.map_err(|failure| session.fail_writer(failure))?;
    worktree.mark_clean(session.create_contents(amended.tree()));
    Ok(if amended.tree() == candidate.tree() { CheckOutcome::Passed } else { CheckOutcome::Amended(amended) })
}

/// Nothing is reverted between two commands, so a check can use what an earlier one built.
async fn run_commands(
    session: &WriterSession<'_, '_>,
    worker: &WorkerRequest<'_>,
    candidate: &Candidate,
) -> Result<(), ProgramFailure> {
    let context = session.task.context;
    session.halt.check_can_start(&context.cancel)?;
    session.workspaces.set_up_candidate(session.create_setup_request(worker, candidate.tree()), context).await?;
    for (number, check) in (1..).zip(&session.task.checks) {
        session.halt.check_can_start(&context.cancel)?;
        let (id, hash) = (worker.path().join_check(number).to_string(), hash_check(check, candidate.tree()));
        let directories = session.get_directories().await?;
        let job = create_program_job(id, hash, check, directories, worker.permissions(), worker.timeout());
        session.workspace.worktree.mark_dirty();
        run_program(session.commands, &job, context).await?;
    }
    Ok(())
}
