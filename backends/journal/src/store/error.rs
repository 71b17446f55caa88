//! The errors of the run store.

use std::io;
use std::path::{Path, PathBuf};

use crate::event::JOURNAL_VERSION;

/// Why a stored run cannot be found, read or written.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// A file system operation failed.
    #[error("cannot {action} {}: {source}", path.display())]
    Io {
        /// The operation, as a verb.
        action: &'static str,
        /// The file or directory.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
    /// The store is empty.
    #[error("there are no runs yet; start one with `codex-dw run <workflow>`")]
    NoRuns,
    /// No run matches the name.
    #[error("there is no run `{0}`; `codex-dw list` shows the runs")]
    NoSuchRun(String),
    /// Several runs match the name.
    #[error("`{name}` could mean {count} runs, such as {first} and {second}; give more of the id")]
    Ambiguous {
        /// The prefix or suffix that was given.
        name: String,
        /// The number of matching runs.
        count: usize,
        /// The id of the newest match.
        first: String,
        /// The id of the second newest match.
        second: String,
    },
    /// Another process holds the lock of the run with this id.
    #[error("run {0} is in use by another process; wait for it, or end it with `codex-dw stop {0}`")]
    Locked(String),
    /// The TypeScript `codex-dw` created the run with this id.
    #[error("run {0} belongs to the TypeScript codex-dw; use that tool for it, or start a new run")]
    Foreign(String),
    /// The run with this id has a journal in memory only.
    #[error("run {0} is not stored on disk")]
    NotStored(String),
    /// A JSON file does not have the expected structure.
    #[error("{}: {source}", path.display())]
    InvalidFile {
        /// The file.
        path: PathBuf,
        /// The parser's error.
        source: serde_json::Error,
    },
    /// A complete line of a journal is not a record.
    #[error("{}: line {line} cannot be read ({source}); it is damaged, or a newer codex-dw wrote it", path.display())]
    InvalidRecord {
        /// The journal.
        path: PathBuf,
        /// Counts from 1.
        line: usize,
        /// The parser's error.
        source: serde_json::Error,
    },
    /// The journal at this path does not start with a `run.created` record.
    #[error("{}: the first line does not create a run", .0.display())]
    MissingFirstRecord(PathBuf),
    /// A newer release wrote the journal.
    #[error(
        "{}: its format is version {version}, and this codex-dw reads up to {JOURNAL_VERSION}; upgrade codex-dw",
        path.display()
    )]
    UnsupportedVersion {
        /// The journal.
        path: PathBuf,
        /// The version in the journal's first record.
        version: u64,
    },
}

/// Converts an I/O error to [`StoreError::Io`].
pub(super) trait IoContext<T> {
    fn with_path(self, action: &'static str, path: &Path) -> Result<T, StoreError>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn with_path(self, action: &'static str, path: &Path) -> Result<T, StoreError> {
        self.map_err(|source| StoreError::Io { action, path: path.to_owned(), source })
    }
}
