//! Decides whether new work may start. After a halt no work starts, and running work finishes, because it is paid for.

use std::cell::OnceCell;

use dw_agent::CancellationToken;
use dw_ir::{Failure, Impact};
use dw_journal::Journal;

pub(crate) struct HaltState<'a> {
    journal: &'a Journal,
    /// The first failure that halted the execution.
    cause: OnceCell<Failure>,
}

impl<'a> HaltState<'a> {
    pub fn new(journal: &'a Journal) -> Self {
        Self { journal, cause: OnceCell::new() }
    }

    /// Fails if the journal cannot be written, if `cancel` has fired or if the execution has halted.
    pub fn check_can_start(&self, cancel: &CancellationToken) -> Result<(), Failure> {
        self.journal.check_writable()?;
        if cancel.is_cancelled() {
            return Err(Failure::cancelled());
        }
        self.check_not_halted()
    }

    pub fn check_not_halted(&self) -> Result<(), Failure> {
        self.cause.get().cloned().map_or(Ok(()), Err)
    }

    /// Halts the execution if `failure` pauses or aborts a run, and returns `failure`.
    pub fn report_failure(&self, failure: Failure) -> Failure {
        match failure.kind.classify().impact {
            Impact::Pause(_) | Impact::Abort => drop(self.cause.get_or_init(|| failure.clone())),
            Impact::Recoverable | Impact::Cancellation => {}
        }
        failure
    }
}
