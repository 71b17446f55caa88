//! Step 2 of a round: runs the checks, then a verifier that shares no thread with the worker.
//!
//! This module is the only one that can construct an [`Acceptance`], and an `Acceptance` is the only way to commit a
//! candidate.

use dw_git::{Candidate, Id, Verified};
use dw_ir::Failure;
use dw_journal::{Event, GitEvent, Rejection};
use serde_json::Value;

use crate::calls::hooks::NoHooks;
use crate::calls::request::CallRequest;
use crate::calls::runner::CallSite;
use crate::calls::semaphore::Permit;
use crate::error::{Locate, Outcome};
use crate::results::store::{LookupResult, PendingCall};
use crate::workspace::blocking::run_blocking;
use crate::writer::checks::{CheckOutcome, check_candidate};
use crate::writer::instructions::read_base_instructions;
use crate::writer::request::WorkerRequest;
use crate::writer::session::WriterSession;

/// A worker's captured edits and its answer. Only [`verify_candidate`] can read them.
pub(super) struct UnverifiedCandidate {
    candidate: Candidate,
    output: Value,
}

impl UnverifiedCandidate {
    pub fn new(candidate: Candidate, output: Value) -> Self {
        Self { candidate, output }
    }
}

pub(super) enum Verdict {
    Accepted(Acceptance),
    Rejected { tree: Id, reason: String },
}

/// A candidate that passed its checks, and its verifier if it has one.
pub(super) struct Acceptance {
    candidate: Candidate,
    output: Value,
}

impl Acceptance {
    pub fn tree(&self) -> Id {
        self.candidate.tree()
    }

    /// Writes the candidate's commit, unless the worktree changed during verification. Also returns the worker's answer.
    pub async fn write_commit(self, session: &WriterSession<'_, '_>) -> Result<(Verified, Value), Failure> {
        let Self { candidate, output } = self;
        let (id, key) = (session.task.id.clone(), session.workspace.key.clone());
        Ok((session.with_checkout(move |checkout| candidate.commit(checkout, &id, &key)).await?, output))
    }
}

/// A rejection is recorded before it is returned. An error means that no verdict was reached.
///
/// The checks can amend the candidate once. They then run on the amended candidate, and what they write is reverted,
/// so the accepted tree is always one from which the checks started and passed.
pub(super) async fn verify_candidate(
    session: &WriterSession<'_, '_>,
    worker: &WorkerRequest<'_>,
    unverified: UnverifiedCandidate,
    permit: &Permit<'_>,
) -> Result<Verdict, Failure> {
    let UnverifiedCandidate { mut candidate, output } = unverified;
    let stored = session.results.state().find_change(worker.id()).map(|it| (it.ignored_paths.clone(), it.is_amended));
    let (ignored_paths, mut is_amended) = stored.unwrap_or_default();
    let rejection_reason = loop {
        let request = session.task.create_verifier_request(worker, Some(&candidate), &ignored_paths, session.view)?;
        let verifier = request.map(|request| (session.calls.look_up_request(&request, session.task.context), request));
        // The verifier's fingerprint covers the candidate and the checks, so a stored answer implies that they passed.
        let outcome = match verifier {
            None | Some((LookupResult::Pending(_), _)) => {
                check_candidate(session, worker, &candidate, !is_amended).await?
            }
            Some(_) => CheckOutcome::Passed,
        };
        match (outcome, verifier) {
            (CheckOutcome::Amended(amended), _) => {
                (candidate, is_amended) = (amended, true);
                session.record_candidate(worker.id(), &candidate, ignored_paths.clone(), is_amended);
                session
                    .restore_ignored_files(candidate.tree())
                    .await
                    .map_err(|failure| session.fail_writer(failure))?;
            }
            (CheckOutcome::Failed { reason }, _) => {
                record_rejection(session, worker, &candidate, &reason);
                break Some(reason);
            }
            (CheckOutcome::Passed, None) => break None,
            (CheckOutcome::Passed, Some((lookup, request))) => {
                break run_verifier(session, worker, &candidate, request, lookup, permit).await?;
            }
        }
    };
    Ok(match rejection_reason {
        Some(reason) => Verdict::Rejected { tree: candidate.tree(), reason },
        None => Verdict::Accepted(Acceptance { candidate, output }),
    })
}

fn record_rejection(session: &WriterSession<'_, '_>, worker: &WorkerRequest, candidate: &Candidate, reason: &str) {
    let rejection = Rejection { reason: reason.to_owned(), tree: Some(candidate.tree()) };
    session.record_event(worker.id(), GitEvent::Rejected(rejection));
}

/// Returns the verifier's reason if it rejects `candidate`.
async fn run_verifier(
    session: &WriterSession<'_, '_>,
    worker: &WorkerRequest<'_>,
    candidate: &Candidate,
    mut request: CallRequest<'_>,
    lookup: LookupResult,
    permit: &Permit<'_>,
) -> Result<Option<String>, Failure> {
    let (calls, context) = (session.calls, session.task.context);
    let answer = match lookup {
        LookupResult::Completed(answer) => return Ok(read_rejection_reason(answer)),
        LookupResult::Failed(failure) => return Err(failure),
        LookupResult::Answered(answer) => answer,
        LookupResult::Pending(pending) => send_verifier_request(session, &mut request, &pending, permit).await?,
    };
    let reason = read_rejection_reason(answer);
    match &reason {
        None => calls.complete_call(&request, context).await?,
        Some(reason) => {
            record_rejection(session, worker, candidate, reason);
            session.record_event(&request.id, Event::VerifierRejected);
            calls.fail_call(&request, context, Failure::failed(reason));
        }
    }
    Ok(reason)
}

async fn send_verifier_request(
    session: &WriterSession<'_, '_>,
    request: &mut CallRequest<'_>,
    pending: &PendingCall,
    permit: &Permit<'_>,
) -> Outcome {
    let (calls, context) = (session.calls, session.task.context);
    let file_names = calls.get_project_settings(context).await?.instruction_file_names.clone();
    let (workspace, source) = (session.branch.workspace().clone(), session.workspaces.get_provision_source().await?);
    let instructions = run_blocking(move || read_base_instructions(&workspace, &source, &file_names)).await;
    request.project_instructions = Some(instructions.with_location(&request.id)?);
    let directories = session.get_directories().await.with_location(&request.id)?;
    let site = CallSite { permit, directories, assignment: None, hooks: &NoHooks };
    calls.execute_request(request, pending, site, context).await
}

/// Returns `None` only if the verifier's `answer` has `accepted: true`.
fn read_rejection_reason(mut answer: Value) -> Option<String> {
    if answer.as_object_mut().and_then(|fields| fields.shift_remove("accepted")) == Some(Value::Bool(true)) {
        return None;
    }
    let other_fields: Vec<_> = answer.as_object().into_iter().flat_map(|fields| fields.values()).collect();
    Some(match other_fields[..] {
        [] => "the verifier rejected the change; give its outputSchema a `reason` to learn why".to_owned(),
        [Value::String(reason)] => format!("the verifier rejected the change: {reason}"),
        _ => format!("the verifier rejected the change: {answer}"),
    })
}
