//! A writer's rounds, and how far an earlier execution got through them. Round 0 is the first attempt.

use dw_git::{Id, Verified};
use dw_ir::Failure;
use dw_journal::{ChangeRecord, CommandRecord, RejectedRound, Rejection};
use serde_json::Value;

use crate::calls::commands::format_command_result;
use crate::results::reuse::{RerunReason, find_reusable_record};
use crate::results::store::{LookupResult, PendingCall, ResultStore};
use crate::workspace::branch::IntegrationBranch;
use crate::workspace::view::WorkspaceView;
use crate::writer::request::WorkerRequest;
use crate::writer::task::WriterTask;

pub(super) struct Round<'a> {
    pub number: u32,
    pub request: WorkerRequest<'a>,
    /// The rejected candidate that a repair starts from.
    pub initial_tree: Option<Id>,
    pub progress: RoundProgress,
}

pub(super) enum RoundProgress {
    /// The worker has not answered.
    Pending(PendingCall),
    /// The worker answered. `candidate` is `None` if the execution ended before its edits were captured.
    Answered {
        output: Value,
        candidate: Option<Id>,
    },
    Accepted {
        output: Value,
        change: Verified,
    },
    Rejected(Rejection),
}

impl Round<'_> {
    /// Why the writer has to run, given that this is its current round.
    pub fn get_rerun_reason(&self) -> Option<&RerunReason> {
        match &self.progress {
            RoundProgress::Pending(pending) if self.number == 0 => pending.rerun_reason(),
            RoundProgress::Pending(_) | RoundProgress::Rejected(_) => Some(&RerunReason::AwaitingRepair),
            RoundProgress::Answered { .. } => Some(&RerunReason::AwaitingVerification),
            RoundProgress::Accepted { .. } => Some(&RerunReason::AwaitingIntegration),
        }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.progress, RoundProgress::Pending(_))
    }
}

/// Builds the rounds of one writer from its stored records.
#[derive(Clone, Copy)]
pub(super) struct RoundLoader<'a> {
    pub task: &'a WriterTask<'a>,
    pub view: &'a WorkspaceView,
    pub results: ResultStore<'a>,
    /// `None` if the run has no branch yet, and therefore no accepted change.
    pub branch: Option<&'a IntegrationBranch<'a>>,
}

impl<'a> RoundLoader<'a> {
    /// The first round whose stored rejection does not stand. If no repair is left, the writer restarts at round 0.
    pub fn load_current_round(&self) -> Result<Round<'a>, Failure> {
        let mut round = self.load_round(0, self.task.create_worker_request(0, None, self.view)?, None);
        while let RoundProgress::Rejected(Rejection { reason, tree }) = &round.progress {
            // A command has only round 0.
            let tree = tree.filter(|_| !self.task.is_command());
            let repair = tree.map(|tree| self.load_repair(round.number + 1, tree, reason)).transpose()?;
            let has_repair_answered = repair.as_ref().is_some_and(|repair| !repair.is_pending());
            if !has_repair_answered && self.find_outdated_verdict(&round).is_some() {
                break;
            }
            match repair.filter(|repair| has_repair_answered || repair.number <= self.task.writer.repairs) {
                Some(repair) => round = repair,
                None => {
                    let mut first = self.restart_first_round(RerunReason::ChangeRejected)?;
                    if let WorkerRequest::Agent(request) = &mut first.request {
                        request.appendix +=
                            &format!("\n\nAn earlier attempt was rejected and has been undone. The reason:\n{reason}");
                    }
                    return Ok(first);
                }
            }
        }
        Ok(Round { progress: self.find_outdated_verdict(&round).unwrap_or(round.progress), ..round })
    }

    /// Round 0 as a new call, whatever is stored for it.
    pub fn restart_first_round(&self, reason: RerunReason) -> Result<Round<'a>, Failure> {
        let request = self.task.create_worker_request(0, None, self.view)?;
        let progress = RoundProgress::Pending(PendingCall::New { reason: Some(reason) });
        Ok(Round { number: 0, request, initial_tree: None, progress })
    }

    /// Round `number`, which repairs the candidate `tree` that was rejected for `reason`.
    pub fn load_repair(&self, number: u32, tree: Id, reason: &str) -> Result<Round<'a>, Failure> {
        let started_at =
            self.results.state().calls.get(&self.task.id).and_then(|call| call.progress.started_at.clone());
        let rejected_round = RejectedRound { writer_started_at: started_at.as_deref(), tree, reason };
        let request = self.task.create_worker_request(number, Some(rejected_round), self.view)?;
        Ok(self.load_round(number, request, Some(tree)))
    }

    /// A worker's stored answer is reused whatever failed after it, until its candidate is rejected.
    fn load_round(&self, number: u32, request: WorkerRequest<'a>, initial_tree: Option<Id>) -> Round<'a> {
        let progress = self
            .find_answered_progress(&request)
            .unwrap_or_else(|| RoundProgress::Pending(self.look_up_pending(&request)));
        Round { number, request, initial_tree, progress }
    }

    fn look_up_pending(&self, request: &WorkerRequest) -> PendingCall {
        let (context, id, fingerprint) = (self.task.context, request.id(), request.fingerprint());
        if self.task.is_command() {
            let state = self.results.state();
            let record = find_reusable_record::<CommandRecord>(&state, context.retention, id, &fingerprint.hash);
            return PendingCall::New { reason: record.err().unwrap_or(Some(RerunReason::CommandUnsuccessful)) };
        }
        match self.results.look_up_call(context, id, fingerprint) {
            // The interrupted worker's edits are discarded, so its thread no longer matches the files.
            LookupResult::Pending(PendingCall::Interrupted { .. }) => PendingCall::Interrupted { thread: None },
            LookupResult::Pending(pending) => pending,
            LookupResult::Failed(_) => PendingCall::New { reason: Some(RerunReason::CallFailed) },
            // An answer with no change record did not come from a worker in a worktree.
            LookupResult::Completed(_) | LookupResult::Answered(_) => PendingCall::New { reason: None },
        }
    }

    /// The output and the change that are stored for `request`, if they may be reused.
    fn find_stored_answer(&self, request: &WorkerRequest) -> Option<(Value, ChangeRecord)> {
        let (context, id, fingerprint) = (self.task.context, request.id(), request.fingerprint());
        let state = self.results.state();
        if self.task.is_command() {
            let record: &CommandRecord =
                find_reusable_record(&state, context.retention, id, &*fingerprint.hash).ok()?;
            return Some((format_command_result(record.output.as_ref()?), state.command_changes.get(id)?.clone()));
        }
        let record = self.results.find_call_record(context, id, fingerprint)?;
        // A mutating command of the same id has replaced the call's change.
        record.output.clone().zip(record.change.clone()).filter(|_| !state.command_changes.contains_key(id))
    }

    fn find_answered_progress(&self, request: &WorkerRequest) -> Option<RoundProgress> {
        let (output, change) = self.find_stored_answer(request)?;
        let is_verifier_invalidated = self.results.state().rerun.contains(&request.path().join_verifier().to_string());
        Some(match &change.verdict {
            Some(Ok(change)) if !is_verifier_invalidated && self.branch.is_some_and(|it| it.has_change(change)) => {
                RoundProgress::Accepted { output, change: change.clone() }
            }
            Some(Err(rejection)) => RoundProgress::Rejected(rejection.clone()),
            Some(Ok(_)) | None => RoundProgress::Answered { output, candidate: change.candidate_hash },
        })
    }

    /// The progress of `round` before its verdict, if the candidate is still valid and the verdict is not.
    fn find_outdated_verdict(&self, round: &Round) -> Option<RoundProgress> {
        let is_rejected = match round.progress {
            RoundProgress::Rejected(_) => true,
            RoundProgress::Accepted { .. } => false,
            RoundProgress::Pending(_) | RoundProgress::Answered { .. } => return None,
        };
        let (output, change) = self.find_stored_answer(&round.request)?;
        let have_checks_changed = *change.checks_hash.as_ref()? != self.task.checks_hash;
        let has_setup_changed = change.setup_hash.as_ref().is_some_and(|hash| *hash != self.task.setup_hash);
        (have_checks_changed || change.is_verdict_invalidated || is_rejected && has_setup_changed)
            .then_some(RoundProgress::Answered { output, candidate: change.candidate_hash })
    }
}
