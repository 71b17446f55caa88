//! Writes the files of a run whose lock this process holds.
//!
//! The lock is a kernel lock on the journal file, so it is released however its holder exits.

use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::clock::format_current_time;
use crate::event::Record;
use crate::settings::Source;
use crate::state::run::RunState;
use crate::store::directory::RunDirectory;
use crate::store::error::{IoContext, StoreError};
use crate::store::files::{
    create_private_directory, private_file_options, remove_file_if_present, replace_file, replace_json_file,
};
use crate::views::summary::SummaryFile;

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
/// Below this journal length, `state.json` is rewritten on each refresh that follows a change. Above it, `state.json` is
/// rewritten when the journal has doubled, so that the bytes written stay proportional to the journal.
const SMALL_JOURNAL_BYTES: u64 = 256 << 10;

pub(super) struct LockedRun {
    directory: RunDirectory,
    file: Arc<File>,
    journal_bytes: u64,
    journal_bytes_at_last_summary: u64,
    journal_bytes_at_last_state: u64,
    /// The length of `state.json`, or `None` if its last write failed.
    state_bytes: Option<u64>,
    /// Set from the first refresh, which only a runner makes.
    heartbeat: Option<Heartbeat>,
}

struct Heartbeat {
    token: String,
    acquired_at: String,
    written_at: Option<Instant>,
}

impl LockedRun {
    /// The directory gets its final name once it is complete and locked, so no other process sees a partial run.
    pub fn create_run(directory: RunDirectory, first: &Record, state: &RunState) -> Result<Self, StoreError> {
        let staging = directory.to_staging_directory();
        let created = Self::create_files(staging.clone(), first, state).and_then(|mut locked| {
            fs::rename(&staging.path, &directory.path).with_path("create", &directory.path)?;
            locked.directory = directory;
            Ok(locked)
        });
        created.inspect_err(|_| drop(fs::remove_dir_all(&staging.path)))
    }

    fn create_files(directory: RunDirectory, first: &Record, state: &RunState) -> Result<Self, StoreError> {
        create_private_directory(&directory.path)?;
        let path = directory.journal_path();
        let file = private_file_options().append(true).create_new(true).open(&path).with_path("create", &path)?;
        file.lock().with_path("lock", &path)?;
        let mut locked = Self::from_locked_file(directory, file, 0)?;
        locked.append_record(first)?;
        locked.write_snapshot(&state.settings.workflow)?;
        locked.write_state(state)?;
        locked.write_summary(state)?;
        Ok(locked)
    }

    /// Truncates `file` to `journal_bytes`, the end of its last complete record.
    pub fn from_locked_file(directory: RunDirectory, file: File, journal_bytes: u64) -> Result<Self, StoreError> {
        let path = directory.journal_path();
        if file.metadata().with_path("read", &path)?.len() > journal_bytes {
            file.set_len(journal_bytes).with_path("repair", &path)?;
        }
        remove_file_if_present(&directory.heartbeat_path())?;
        Ok(Self {
            directory,
            file: Arc::new(file),
            journal_bytes,
            journal_bytes_at_last_summary: 0,
            journal_bytes_at_last_state: 0,
            state_bytes: None,
            heartbeat: None,
        })
    }

    pub fn directory(&self) -> &RunDirectory {
        &self.directory
    }

    pub fn share_lock(&self) -> Result<File, StoreError> {
        self.file.try_clone().with_path("share", &self.directory.journal_path())
    }

    pub fn write_snapshot(&self, workflow: &Source) -> Result<(), StoreError> {
        replace_file(&self.directory.snapshot_path(workflow), |file| file.write_all(workflow.snapshot.as_bytes()))?;
        Ok(())
    }

    pub fn append_record(&mut self, record: &Record) -> Result<(), StoreError> {
        let written = serde_json::to_vec(record).map_err(io::Error::from).and_then(|mut line| {
            line.push(b'\n');
            (&*self.file).write_all(&line).map(|()| line.len() as u64)
        });
        self.journal_bytes += written.with_path("write", &self.directory.journal_path())?;
        Ok(())
    }

    /// The future syncs the journal on a blocking thread, and does not borrow `self`.
    pub fn sync_journal(&self) -> impl Future<Output = Result<(), StoreError>> + use<> {
        let (file, path) = (self.file.clone(), self.directory.journal_path());
        async move {
            let synced = tokio::task::spawn_blocking(move || file.sync_data()).await;
            synced.unwrap_or_else(|error| Err(error.into())).with_path("write", &path)
        }
    }

    /// Syncs the journal and rewrites the views. A view that cannot be written is rebuilt by its next reader.
    pub fn flush(&mut self, state: &RunState) -> Result<(), StoreError> {
        self.file.sync_data().with_path("write", &self.directory.journal_path())?;
        log_error(self.write_state(state));
        log_error(self.write_summary(state));
        Ok(())
    }

    /// Rewrites the heartbeat and the views that are due.
    pub fn refresh_views(&mut self, state: &RunState) {
        log_error(self.write_heartbeat());
        let (current, previous) = (self.journal_bytes, self.journal_bytes_at_last_state);
        if current > previous && (current < SMALL_JOURNAL_BYTES || current >= 2 * previous) {
            log_error(self.write_state(state));
        }
        if current > self.journal_bytes_at_last_summary {
            log_error(self.write_summary(state));
        }
    }

    fn write_state(&mut self, state: &RunState) -> Result<(), StoreError> {
        (self.journal_bytes_at_last_state, self.state_bytes) = (self.journal_bytes, None);
        self.state_bytes = Some(replace_json_file(&self.directory.state_path(), state)?);
        Ok(())
    }

    fn write_summary(&mut self, state: &RunState) -> Result<(), StoreError> {
        self.journal_bytes_at_last_summary = self.journal_bytes;
        let state_bytes = self.state_bytes.filter(|_| self.journal_bytes_at_last_state == self.journal_bytes);
        let summary = SummaryFile { listing: state.to_listing(), journal_bytes: self.journal_bytes, state_bytes };
        replace_json_file(&self.directory.summary_path(), &summary).map(drop)
    }

    fn write_heartbeat(&mut self) -> Result<(), StoreError> {
        let Heartbeat { token, acquired_at, written_at } = self.heartbeat.get_or_insert_with(|| Heartbeat {
            token: uuid::Uuid::new_v4().to_string(),
            acquired_at: format_current_time(),
            written_at: None,
        });
        if written_at.is_some_and(|written_at| written_at.elapsed() < HEARTBEAT_INTERVAL) {
            return Ok(());
        }
        *written_at = Some(Instant::now());
        let (pid, now) = (std::process::id(), format_current_time());
        let contents = json!({ "pid": pid, "token": token, "acquiredAt": acquired_at, "heartbeatAt": now });
        replace_json_file(&self.directory.heartbeat_path(), &contents).map(drop)
    }
}

impl Drop for LockedRun {
    fn drop(&mut self) {
        if self.heartbeat.is_some() {
            log_error(remove_file_if_present(&self.directory.stop_request_path()));
            log_error(remove_file_if_present(&self.directory.heartbeat_path()));
        }
    }
}

fn log_error(result: Result<(), StoreError>) {
    result.unwrap_or_else(|error| tracing::warn!("{error}"));
}
