//! Records the answer to an approval of a run that is not executing.

use dw_journal::{Event, Status, StoredRun};

use crate::error::RunnerError;
use crate::runner::Runner;

impl Runner {
    /// Approves `gate`, even if it was rejected earlier, and returns the approval's message. Does not resume the run.
    pub fn approve_gate(&self, run: &StoredRun, gate: &str) -> Result<String, RunnerError> {
        record_answer(run, gate, true)
    }

    /// Rejects `gate`, which fails the run, and returns the approval's message.
    pub fn reject_gate(&self, run: &StoredRun, gate: &str) -> Result<String, RunnerError> {
        record_answer(run, gate, false)
    }
}

fn record_answer(run: &StoredRun, gate: &str, approved: bool) -> Result<String, RunnerError> {
    let (journal, run_id, gate) = (run.acquire_lock()?, run.id().to_owned(), gate.to_owned());
    let pending_gates = journal.state().execution.gates.clone();
    let Some(record) = journal.state().approvals.get(&gate).cloned() else {
        return Err(RunnerError::UnknownGate { run_id, gate, pending_gate: pending_gates.into_iter().next() });
    };
    let has_completed = journal.state().progress.status == Status::Completed;
    let is_blocking = !has_completed && (pending_gates.contains(&gate) || record.approved != Some(true));
    if !approved && !is_blocking {
        return Err(RunnerError::GatePassed { run_id, gate });
    }
    journal.append_event(Some(&record.phase_id), Some(&gate), Event::ApprovalAnswered { approved });
    if !approved {
        journal.append_event(None, None, Event::RunFailed { error: format!("{gate}: it was rejected") });
    } else if is_blocking && pending_gates.iter().all(|gate| journal.state().approvals[gate].approved == Some(true)) {
        let error = format!("{gate}: approved, and waiting to be resumed");
        journal.append_event(None, None, Event::RunStopped { error, stop_reason: None });
    }
    journal.flush().map_err(RunnerError::JournalWrite)?;
    Ok(record.message)
}
