//! Reads, locks and signals a run that this process is not executing.
//!
//! A run whose lock is free has no runner. The process that takes that lock records an open run as stopped.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::clock::format_current_time;
use crate::event::Event;
use crate::settings::Source;
use crate::state::progress::Status;
use crate::state::run::RunState;
use crate::store::directory::RunDirectory;
use crate::store::error::{IoContext, StoreError};
use crate::store::files::{private_file_options, read_json_file, remove_file_if_present, replace_json_file};
use crate::store::foreign::read_foreign_listing;
use crate::store::journal::Journal;
use crate::store::locked_run::LockedRun;
use crate::store::reader::JournalReader;
use crate::views::summary::{Listing, SummaryFile};

/// How long to wait for a held lock. A reader takes the lock briefly to find out whether a runner holds it.
const LOCK_TIMEOUT: Duration = Duration::from_millis(200);
/// How long to wait for the lock of a run that has ended. Its runner holds the lock until the backend has shut down.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(10);

/// A handle to a run in a store. It holds no lock and no open file.
#[derive(Clone, Debug)]
pub struct StoredRun {
    directory: RunDirectory,
}

/// Everything that is stored about a run.
pub enum RunContents {
    /// The state of a run that this tool created.
    Native(Box<RunState>),
    /// The `state.json` of a run of the TypeScript `codex-dw`.
    Foreign(Value),
}

impl StoredRun {
    pub(super) fn new(directory: RunDirectory) -> Self {
        Self { directory }
    }

    /// The name of the run's directory.
    pub fn id(&self) -> &str {
        &self.directory.run_id
    }

    /// The directory that holds all of the run's files and worktrees.
    pub fn directory(&self) -> &Path {
        &self.directory.path
    }

    /// The file that [`Journal::write_snapshot`] writes `workflow` to.
    pub fn snapshot_path(&self, workflow: &Source) -> PathBuf {
        self.directory.snapshot_path(workflow)
    }

    /// The files that [`Self::add_output_file`] has recorded.
    pub fn list_output_files(&self) -> BTreeSet<PathBuf> {
        read_json_file(&self.directory.output_files_path()).unwrap_or_default()
    }

    /// Records that output about the run was written to the absolute `path`. Needs no lock.
    pub fn add_output_file(&self, path: PathBuf) -> Result<(), StoreError> {
        let mut files = self.list_output_files();
        files.insert(path);
        replace_json_file(&self.directory.output_files_path(), &files).map(drop)
    }

    /// Opens the journal at its first line.
    pub fn open_reader(&self) -> Result<JournalReader, StoreError> {
        JournalReader::open_file(self.directory.journal_path())
    }

    /// Reads the run's summary, in constant time unless the views are out of date. Rebuilds such views, and records a
    /// run whose runner has died as stopped.
    pub fn read_listing(&self) -> Result<Listing, StoreError> {
        let cached = self.read_summary_file();
        match &cached {
            Some(cached) if self.is_final_summary(cached) => return Ok(cached.listing.clone()),
            None if self.is_foreign() => return read_foreign_listing(&self.directory),
            _ => {}
        }
        let mut listing = match self.lock_journal(|| false) {
            Ok(journal) => {
                // The views are only a cache, so the run stays readable on a full disk.
                let _ = journal.flush();
                return Ok(journal.state().to_listing());
            }
            Err(StoreError::Locked(_)) if let Some(cached) = cached => cached.listing,
            // A runner holds the lock, or the file system is read-only.
            Err(StoreError::Locked(_) | StoreError::Io { .. }) => self.reduce_journal()?.0.to_listing(),
            Err(error) => return Err(error),
        };
        if !listing.summary.status.is_terminal() && self.directory.is_stop_requested() {
            listing.summary.status = Status::Stopping;
        }
        Ok(listing)
    }

    /// Reads the whole run, whichever tool created it.
    pub fn read_contents(&self) -> Result<RunContents, StoreError> {
        if self.read_listing()?.foreign {
            read_json_file(&self.directory.state_path()).map(RunContents::Foreign)
        } else {
            Ok(RunContents::Native(Box::new(self.reduce_journal()?.0)))
        }
    }

    /// Reads the state of a run that this tool created.
    pub fn read_state(&self) -> Result<RunState, StoreError> {
        match self.read_contents()? {
            RunContents::Native(state) => Ok(*state),
            RunContents::Foreign(_) => Err(StoreError::Foreign(self.id().to_owned())),
        }
    }

    /// Locks the run until the returned journal is dropped or the process exits.
    pub fn acquire_lock(&self) -> Result<Journal, StoreError> {
        if self.is_foreign() {
            return Err(StoreError::Foreign(self.id().to_owned()));
        }
        let started_at = Instant::now();
        let mut deadline = started_at + LOCK_TIMEOUT;
        self.lock_journal(|| {
            if started_at.elapsed() < SHUTDOWN_TIMEOUT
                && self.read_summary_file().is_some_and(|summary| self.is_final_summary(&summary))
            {
                deadline = Instant::now() + LOCK_TIMEOUT;
            }
            Instant::now() < deadline
        })
    }

    /// Takes over the lock in `file`, which a parent process got from [`Journal::share_lock`], so that a detached run
    /// is never unlocked. If `file` is not the run's journal, acquires the lock normally.
    pub fn adopt_lock(&self, file: File) -> Result<Journal, StoreError> {
        let get_inode = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
        let path = self.directory.journal_path();
        if file.metadata().map(get_inode).ok() == Some(get_inode(fs::metadata(&path).with_path("read", &path)?)) {
            self.load_journal(file)
        } else {
            self.acquire_lock()
        }
    }

    /// Asks the runner to stop, through a file. No signal is sent, because a stored pid may have been reused.
    pub fn request_stop(&self) -> Result<(), StoreError> {
        let path = self.directory.stop_request_path();
        let file = private_file_options().write(true).create(true).truncate(true).open(&path).with_path("write", &path);
        // The runner only tests for the file's existence, so a run can be stopped on a full disk.
        let _ = writeln!(file?, "{}", json!({ "requestedAt": format_current_time() }));
        Ok(())
    }

    fn read_summary_file(&self) -> Option<SummaryFile> {
        read_json_file(&self.directory.summary_path()).ok()
    }

    /// Whether `summary` describes an ended run whose journal and `state.json` have not changed since.
    fn is_final_summary(&self, summary: &SummaryFile) -> bool {
        let SummaryFile { listing, journal_bytes, state_bytes } = summary;
        let get_length = |path: PathBuf| fs::metadata(path).ok().map(|metadata| metadata.len());
        listing.summary.status.is_terminal()
            && listing.summary.id == self.id()
            && get_length(self.directory.journal_path()) == Some(*journal_bytes)
            && state_bytes.is_some_and(|bytes| get_length(self.directory.state_path()) == Some(bytes))
    }

    fn is_foreign(&self) -> bool {
        match self.open_reader().and_then(|mut reader| reader.read_initial_state()) {
            Ok(state) => state.is_none(),
            Err(_) => read_json_file::<Value>(&self.directory.state_path())
                .is_ok_and(|state| state["journalVersion"].is_null()),
        }
    }

    /// Returns the state, and the length in bytes of the journal's complete records.
    fn reduce_journal(&self) -> Result<(RunState, u64), StoreError> {
        let mut reader = self.open_reader()?;
        let mut state = reader.read_initial_state()?.ok_or_else(|| StoreError::Foreign(self.id().to_owned()))?;
        reader.apply_new_records(&mut state)?;
        self.id().clone_into(&mut state.id);
        Ok((state, reader.offset()))
    }

    /// Retries a held lock for as long as `should_retry` returns true.
    fn lock_journal(&self, mut should_retry: impl FnMut() -> bool) -> Result<Journal, StoreError> {
        let path = self.directory.journal_path();
        let file = private_file_options().append(true).open(&path).with_path("open", &path)?;
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if should_retry() => std::thread::sleep(LOCK_RETRY_DELAY),
                Err(TryLockError::WouldBlock) => return Err(StoreError::Locked(self.id().to_owned())),
                Err(TryLockError::Error(error)) => return Err(error).with_path("lock", &path),
            }
        }
        let journal = self.load_journal(file)?;
        remove_file_if_present(&self.directory.stop_request_path())?;
        if !journal.state().progress.status.is_terminal() {
            let error = "the runner ended before the run did".to_owned();
            journal.append_event(None, None, Event::RunStopped { error, stop_reason: None });
        }
        Ok(journal)
    }

    fn load_journal(&self, locked_file: File) -> Result<Journal, StoreError> {
        let (state, journal_bytes) = self.reduce_journal()?;
        let files = LockedRun::from_locked_file(self.directory.clone(), locked_file, journal_bytes)?;
        Ok(Journal::from_locked_run(state, files))
    }
}
