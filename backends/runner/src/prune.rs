//! Removes old runs from the store. A run that is executing, or has work that is not integrated, is always kept.

use std::fs;
use std::path::Path;
use std::time::Duration;

use dw_git::CleanMode;
use dw_journal::{Listing, StoredRun};

use crate::error::RunnerError;
use crate::runner::Runner;

/// Selects the runs to remove.
#[derive(Clone, Copy, Debug)]
pub struct PruneOptions {
    /// The minimum time since a run's last update.
    pub min_age: Duration,
    /// The number of newest runs that are kept whatever their age.
    pub keep_count: usize,
    /// Reports the outcomes and removes nothing.
    pub dry_run: bool,
}

/// The result for one run that was selected or is unreadable.
#[derive(Debug)]
pub struct PruneOutcome {
    /// The name of the run's directory.
    pub run_id: String,
    /// The recovery refs that remain in the repository after the removal, or the reason that the run was kept.
    pub result: Result<Vec<String>, RunnerError>,
}

impl Runner {
    /// Returns a lazy iterator, newest run first. Each run is removed when the iterator reaches it.
    pub fn prune_runs(&self, options: PruneOptions) -> Result<impl Iterator<Item = PruneOutcome>, RunnerError> {
        Ok(self.store().list_runs()?.into_iter().skip(options.keep_count).filter_map(move |run| {
            let result = match run.read_listing() {
                Ok(listing) if get_age(&listing).is_none_or(|age| age < options.min_age) => return None,
                Ok(listing) => self.remove_run(&run, &listing.summary.workflow, options.dry_run),
                Err(error) => Err(error.into()),
            };
            Some(PruneOutcome { run_id: run.id().to_owned(), result })
        }))
    }

    fn remove_run(&self, run: &StoredRun, workflow_path: &Path, dry_run: bool) -> Result<Vec<String>, RunnerError> {
        let journal = run.acquire_lock()?;
        let clean_workspaces = |mode| dw_executor::clean_workspaces(&journal, mode).map_err(RunnerError::Clean);
        let preview = clean_workspaces(CleanMode::Preview)?.unwrap_or_default();
        if preview.has_preserved_work() {
            return Err(RunnerError::UnintegratedWork(run.id().to_owned()));
        }
        if !dry_run {
            clean_workspaces(CleanMode::Safe)?;
            fs::remove_dir_all(run.directory())
                .map_err(|source| RunnerError::RemoveDirectory { path: run.directory().to_owned(), source })?;
            // Release 0.3.0 wrote a leaf's workflow to this path, and left the file there if the process was killed.
            if workflow_path.parent() == Some(&self.leaf_directory()) {
                _ = fs::remove_file(workflow_path);
            }
        }
        Ok(preview.recovery_refs)
    }
}

/// Returns `None` if the time of the last update is malformed or in the future.
fn get_age(listing: &Listing) -> Option<Duration> {
    humantime::parse_rfc3339(&listing.updated_at).ok()?.elapsed().ok()
}
