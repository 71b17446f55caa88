//! The layout of a run's directory.

use std::path::{Path, PathBuf};

use crate::settings::Source;

#[derive(Clone, Debug)]
pub(super) struct RunDirectory {
    pub path: PathBuf,
    pub run_id: String,
}

impl RunDirectory {
    pub fn new(store_root: &Path, run_id: String) -> Self {
        Self { path: store_root.join(&run_id), run_id }
    }

    /// A hidden sibling, in which a new run is assembled before it gets its final name.
    pub fn to_staging_directory(&self) -> Self {
        Self { path: self.path.with_file_name(format!(".{}", self.run_id)), run_id: self.run_id.clone() }
    }

    pub fn journal_path(&self) -> PathBuf {
        self.path.join("events.jsonl")
    }

    pub fn state_path(&self) -> PathBuf {
        self.path.join("state.json")
    }

    pub fn summary_path(&self) -> PathBuf {
        self.path.join("summary.json")
    }

    /// Describes the runner to people and other tools. The lock itself is on the journal.
    pub fn heartbeat_path(&self) -> PathBuf {
        self.path.join("run.lock")
    }

    pub fn stop_request_path(&self) -> PathBuf {
        self.path.join("stop.request")
    }

    pub fn worktree_root(&self) -> PathBuf {
        self.path.join("worktrees")
    }

    pub fn output_files_path(&self) -> PathBuf {
        self.path.join("output-files.json")
    }

    pub fn snapshot_path(&self, workflow: &Source) -> PathBuf {
        self.path.join("workflow.snapshot").with_added_extension(&workflow.extension)
    }

    pub fn is_stop_requested(&self) -> bool {
        self.stop_request_path().exists()
    }
}
