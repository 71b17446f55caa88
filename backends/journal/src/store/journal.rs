//! A journal that is open for appending, with the state that it reduces to.
//!
//! The state always includes every appended event. After the first failed write nothing more is written, so the file
//! never has a gap, and the caller must start no further work.

use std::cell::{OnceCell, Ref, RefCell};
use std::fs::File;
use std::path::PathBuf;

use dw_agent::CancellationToken;
use dw_ir::Failure;

use crate::clock::{format_current_time, generate_run_id};
use crate::event::{Event, Record};
use crate::settings::{Settings, Source};
use crate::state::run::RunState;
use crate::store::error::StoreError;
use crate::store::locked_run::LockedRun;

type RecordListener = Box<dyn Fn(&Record, &RunState)>;

/// The only writer of a run. A stored run stays locked until its `Journal` is dropped.
pub struct Journal {
    state: RefCell<RunState>,
    /// `None` for a journal in memory.
    files: Option<RefCell<LockedRun>>,
    listener: Option<RecordListener>,
    write_failure: OnceCell<Failure>,
    write_failed: CancellationToken,
}

impl Journal {
    /// Creates a new run that is not stored.
    pub fn in_memory(settings: Settings) -> Self {
        Self::from_state(RunState::new(generate_run_id(), format_current_time(), settings))
    }

    /// Continues `state` in memory. The stored run that `state` was read from does not change.
    pub fn from_state(state: RunState) -> Self {
        Self {
            state: RefCell::new(state),
            files: None,
            listener: None,
            write_failure: OnceCell::new(),
            write_failed: CancellationToken::new(),
        }
    }

    pub(super) fn from_locked_run(state: RunState, files: LockedRun) -> Self {
        Self { files: Some(RefCell::new(files)), ..Self::from_state(state) }
    }

    /// Calls `listener` after each later event, with the state that includes it.
    pub fn set_listener(&mut self, listener: impl Fn(&Record, &RunState) + 'static) {
        self.listener = Some(Box::new(listener));
    }

    /// The current state. The borrow must end before the next `append_event` or `await`.
    pub fn state(&self) -> Ref<'_, RunState> {
        self.state.borrow()
    }

    /// Releases the lock and returns the final state.
    pub fn into_state(self) -> RunState {
        self.state.into_inner()
    }

    /// The run's directory in its store, or `None` for a journal in memory.
    pub fn find_directory(&self) -> Option<PathBuf> {
        self.files.as_ref().map(|files| files.borrow().directory().path.clone())
    }

    /// The directory for the run's worktrees, or `None` if the run has no directory and has never had worktrees.
    pub fn find_worktree_root(&self) -> Option<PathBuf> {
        let current = self.files.as_ref().map(|files| files.borrow().directory().worktree_root());
        current.or_else(|| Some(self.state().git.as_ref()?.worktree_root.clone()))
    }

    /// Whether another process has asked the runner to stop.
    pub fn is_stop_requested(&self) -> bool {
        self.files.as_ref().is_some_and(|files| files.borrow().directory().is_stop_requested())
    }

    /// Returns a handle that keeps the run locked for as long as any process has it open.
    pub fn share_lock(&self) -> Result<File, StoreError> {
        self.files.as_ref().ok_or_else(|| StoreError::NotStored(self.state().id.clone()))?.borrow().share_lock()
    }

    /// Appends `event` and applies it. The record then survives the death of the process, unless
    /// [`Self::check_writable`] fails.
    pub fn append_event(&self, phase_id: Option<&str>, call_id: Option<&str>, event: Event) {
        let record = Record {
            event,
            timestamp: format_current_time(),
            run_id: self.state().id.clone(),
            phase_id: phase_id.map(str::to_owned),
            call_id: call_id.map(str::to_owned),
        };
        self.write_files(|files| files.append_record(&record));
        self.state.borrow_mut().apply_record(&record);
        if let Some(listener) = &self.listener {
            listener(&record, &self.state());
        }
    }

    /// Writes the text of `workflow` to the run's snapshot file.
    pub fn write_snapshot(&self, workflow: &Source) -> Result<(), StoreError> {
        self.files.as_ref().map_or(Ok(()), |files| files.borrow().write_snapshot(workflow))
    }

    /// Fails if any write has failed.
    pub fn check_writable(&self) -> Result<(), Failure> {
        self.write_failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Completes when a write fails.
    pub async fn wait_for_write_failure(&self) {
        self.write_failed.cancelled().await;
    }

    /// Waits, without blocking the thread, until every appended record would survive a power loss. A dry run has no
    /// paid results to protect, and is not synced.
    pub async fn sync_to_disk(&self) -> Result<(), Failure> {
        let files = self.files.as_ref().filter(|_| !self.state().settings.is_dry());
        if let Some(sync) = files.map(|files| files.borrow().sync_journal()) {
            sync.await.unwrap_or_else(|error| self.set_write_failure(&error));
        }
        self.check_writable()
    }

    /// Syncs the journal, and rewrites `state.json` and `summary.json`.
    pub fn flush(&self) -> Result<(), Failure> {
        self.write_files(|files| files.flush(&self.state()));
        self.check_writable()
    }

    /// Rewrites the runner's heartbeat and the views that are due. The runner calls this periodically.
    pub fn refresh_views(&self) {
        self.write_files(|files| {
            files.refresh_views(&self.state());
            Ok(())
        });
    }

    fn write_files(&self, write: impl FnOnce(&mut LockedRun) -> Result<(), StoreError>) {
        if let (Some(files), None) = (&self.files, self.write_failure.get()) {
            write(&mut files.borrow_mut()).unwrap_or_else(|error| self.set_write_failure(&error));
        }
    }

    fn set_write_failure(&self, error: &StoreError) {
        self.write_failure.get_or_init(|| Failure::fatal(error.to_string()));
        self.write_failed.cancel();
    }
}
