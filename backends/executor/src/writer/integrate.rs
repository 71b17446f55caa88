//! Step 4 of a round: commits the selected candidate, and adds it to the task branch and the integration branch.

use dw_git::{Revision, Verified};
use dw_ir::Failure;
use dw_journal::GitEvent;

use crate::error::Outcome;
use crate::workspace::blocking::run_blocking;
use crate::writer::select::SelectedCandidate;
use crate::writer::session::WriterSession;

/// Returns the answer of the worker `worker_id`, whose candidate is `selected`.
pub(super) async fn integrate_change(
    session: &WriterSession<'_, '_>,
    worker_id: &str,
    selected: SelectedCandidate,
) -> Outcome {
    let acceptance = selected.into_acceptance();
    let tree = acceptance.tree();
    let (change, output) = acceptance.write_commit(session).await?;
    session.record_event(worker_id, GitEvent::Verified(change.clone()));
    session.results.sync_to_disk().await?;
    if let Some(head) = change.commit().map(|commit| Revision { commit, tree }) {
        session.with_checkout(move |checkout| checkout.reset_head(head)).await?;
        session.workspace.worktree.mark_clean(head.into());
    }
    add_to_integration_branch(session, &change).await.map(|()| output)
}

/// Completes the integration of a `change` that an earlier execution accepted and committed.
pub(super) async fn resume_integration(session: &WriterSession<'_, '_>, change: &Verified) -> Result<(), Failure> {
    let (workspace, published) = (session.branch.workspace().clone(), change.clone());
    run_blocking(move || workspace.publish_task_branch(&published)).await?;
    add_to_integration_branch(session, change).await
}

/// Adds `change` unless the branch has it, and makes it visible to the later nodes of the same task.
pub(super) async fn add_to_integration_branch(
    session: &WriterSession<'_, '_>,
    change: &Verified,
) -> Result<(), Failure> {
    session.branch.add_change(change).await?;
    let tip = session.branch.apply_change(change, session.parent).await?;
    if tip != session.parent {
        session.workspace.tip.set(Some(tip));
    }
    Ok(())
}

/// Removes the writer's change from the integration branch if a later verification has rejected it.
pub(super) async fn remove_revoked_change(session: &WriterSession<'_, '_>) -> Result<(), Failure> {
    let Some(change) = session.results.state().find_revoked_change(&session.task.id) else { return Ok(()) };
    session.branch.add_change(&change.to_empty_change()).await
}
