//! The layout of a state directory.

use std::path::{Path, PathBuf};

use dw_driver::{FileSystem, FindError};
use dw_journal::RunStore;

/// Starts and manages the runs in one state directory. Holds no lock and no open file.
#[derive(Clone, Debug)]
pub struct Runner {
    state_directory: PathBuf,
    store: RunStore,
}

impl Runner {
    /// `state_directory` must be absolute. It is created with the first run.
    pub fn new(state_directory: PathBuf) -> Self {
        Self { store: RunStore::new(state_directory.join("runs")), state_directory }
    }

    /// Lists and finds the stored runs.
    pub fn store(&self) -> &RunStore {
        &self.store
    }

    /// Resolves a path, or the name of a workflow that is saved in the project or in the state directory.
    pub fn find_workflow(&self, reference: &str, working_directory: &Path) -> Result<PathBuf, FindError> {
        dw_driver::find_workflow(&FileSystem, reference, working_directory, &self.state_directory.join("workflows"))
    }

    /// The parent of the entry paths of generated one-call workflows. Pruning a run removes its entry file from here.
    pub fn leaf_directory(&self) -> PathBuf {
        self.state_directory.join("leaves")
    }

    pub(crate) fn state_directory(&self) -> &Path {
        &self.state_directory
    }
}
