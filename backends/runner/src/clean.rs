//! Removes a run's worktrees and task branches. Its records and its integration branch are always kept.

use dw_git::{CleanMode, CleanReport};
use dw_journal::StoredRun;

use crate::error::RunnerError;
use crate::runner::Runner;

impl Runner {
    /// Returns `None` if `run` has never changed files. Fails if `run` is executing.
    pub fn clean_run(&self, run: &StoredRun, mode: CleanMode) -> Result<Option<CleanReport>, RunnerError> {
        dw_executor::clean_workspaces(&run.acquire_lock()?, mode).map_err(RunnerError::Clean)
    }
}
