//! Hands a run to another process.
//!
//! The child inherits the locked journal as its standard input. The run is therefore never unlocked in between, and the
//! lock is released if the child dies.

use std::fs::File;
use std::process::{Command, Stdio};

use dw_agent::CancellationToken;
use dw_codex::CodexProcessConfig;
use dw_journal::{Event, StoredRun};

use crate::backend::create_backend;
use crate::compile::compile_snapshot;
use crate::error::RunnerError;
use crate::execution::{PreparedRun, RunOrigin};
use crate::runner::Runner;

impl PreparedRun {
    /// Checks the backend, stores the run as pending and spawns its process. Returns the run's id.
    ///
    /// `create_command` receives that id. Its program must pass its standard input to [`Runner::prepare_detached`].
    pub async fn detach(
        self,
        codex: CodexProcessConfig,
        cancel: &CancellationToken,
        create_command: impl FnOnce(&str) -> Command,
    ) -> Result<String, RunnerError> {
        let backend = create_backend(self.settings.transport, codex);
        // A resume is checked too, because the child has no terminal on which to report a missing backend.
        let result = match self.check_backend_ready(&*backend, cancel).await {
            Ok(()) => self.spawn_process(create_command).await,
            Err(error) => Err(error),
        };
        backend.shutdown().await;
        result
    }

    async fn spawn_process(self, create_command: impl FnOnce(&str) -> Command) -> Result<String, RunnerError> {
        let (plan, journal) = self.store_settings()?;
        dw_executor::record_snapshot(&plan, &journal).await.map_err(RunnerError::Precondition)?;
        journal.flush().map_err(RunnerError::JournalWrite)?;
        let run_id = journal.state().id.clone();
        match create_command(&run_id).stdin(journal.share_lock()?).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            Ok(_) => Ok(run_id),
            Err(source) => Err(RunnerError::Spawn { run_id, source }),
        }
    }
}

impl Runner {
    /// Takes over `run` with the `lock` that [`PreparedRun::detach`] passed, and compiles the run's snapshot. Returns
    /// `None` if the run has already ended. A compilation error is also recorded as the run's failure.
    pub fn prepare_detached(&self, run: &StoredRun, lock: File) -> Result<Option<PreparedRun>, RunnerError> {
        let journal = run.adopt_lock(lock)?;
        if journal.state().progress.status.is_terminal() {
            return Ok(None);
        }
        let settings = journal.state().settings.clone();
        match compile_snapshot(run, &settings) {
            Ok(plan) => Ok(Some(PreparedRun { plan, settings, origin: RunOrigin::Detached(journal) })),
            Err(error) => {
                journal.append_event(None, None, Event::RunFailed { error: error.to_string() });
                journal.flush().map_err(RunnerError::JournalWrite)?;
                Err(error)
            }
        }
    }
}
