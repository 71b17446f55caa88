//! Stops a run that another process is executing.

use std::time::{Duration, Instant};

use dw_journal::{StoredRun, Summary};

use crate::error::RunnerError;
use crate::runner::Runner;

const STOP_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

impl Runner {
    /// Requests a stop and waits up to 5 seconds for the run to end. Returns the latest summary, whose status is
    /// `Stopping` after a timeout. Does nothing to a run that has ended.
    pub fn stop_run(&self, run: &StoredRun) -> Result<Summary, RunnerError> {
        let mut summary = run.read_listing()?.summary;
        if !summary.status.is_terminal() {
            run.request_stop()?;
            let requested_at = Instant::now();
            while !summary.status.is_terminal() && requested_at.elapsed() < STOP_TIMEOUT {
                std::thread::sleep(POLL_INTERVAL);
                summary = run.read_listing()?.summary;
            }
        }
        Ok(summary)
    }
}
