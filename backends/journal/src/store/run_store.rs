//! Creates, lists and finds the runs in a store directory.

use std::path::PathBuf;
use std::{fs, io};

use crate::clock::{format_current_time, generate_run_id};
use crate::event::{Event, JOURNAL_VERSION, Record};
use crate::settings::Settings;
use crate::state::run::RunState;
use crate::store::directory::RunDirectory;
use crate::store::error::{IoContext, StoreError};
use crate::store::journal::Journal;
use crate::store::locked_run::LockedRun;
use crate::store::stored_run::StoredRun;

const MAX_RUN_ID_CHARS: usize = 128;

/// A directory with one subdirectory for each run.
#[derive(Clone, Debug)]
pub struct RunStore {
    root: PathBuf,
}

impl RunStore {
    /// `root` is created with the first run.
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// Creates a pending run and locks it.
    pub fn create_run(&self, settings: Settings) -> Result<Journal, StoreError> {
        let state = RunState::new(generate_run_id(), format_current_time(), settings.clone());
        let first = Record {
            event: Event::RunCreated { journal_version: JOURNAL_VERSION, settings: Box::new(settings) },
            timestamp: state.created_at.clone(),
            run_id: state.id.clone(),
            phase_id: None,
            call_id: None,
        };
        let files = LockedRun::create_run(RunDirectory::new(&self.root, state.id.clone()), &first, &state)?;
        Ok(Journal::from_locked_run(state, files))
    }

    /// Lists every run, newest first. An id starts with its creation time, so no run is opened.
    pub fn list_runs(&self) -> Result<Vec<StoredRun>, StoreError> {
        let entries = match fs::read_dir(&self.root) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.with_path("read", &self.root)?,
        };
        let directories = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()));
        let mut ids: Vec<_> =
            directories.filter_map(|entry| entry.file_name().into_string().ok()).filter(|id| is_run_id(id)).collect();
        ids.sort_unstable_by(|left, right| (has_timestamp(right), right).cmp(&(has_timestamp(left), left)));
        Ok(ids.into_iter().map(|id| self.get_run(id)).collect())
    }

    /// Finds the run whose id is `name`, or the only run whose id starts or ends with `name`. With no `name`, finds the
    /// newest readable run.
    pub fn find_run(&self, name: Option<&str>) -> Result<StoredRun, StoreError> {
        let Some(name) = name else {
            let mut runs = self.list_runs()?;
            let index = runs.iter().position(|run| run.read_listing().is_ok()).unwrap_or(0);
            return if runs.is_empty() { Err(StoreError::NoRuns) } else { Ok(runs.swap_remove(index)) };
        };
        if is_run_id(name) && self.root.join(name).is_dir() {
            return Ok(self.get_run(name.to_owned()));
        }
        let mut runs = self.list_runs()?;
        runs.retain(|run| !name.is_empty() && (run.id().starts_with(name) || run.id().ends_with(name)));
        match &runs[..] {
            [] => Err(StoreError::NoSuchRun(name.to_owned())),
            [only] => Ok(only.clone()),
            [first, second, ..] => Err(StoreError::Ambiguous {
                name: name.to_owned(),
                count: runs.len(),
                first: first.id().to_owned(),
                second: second.id().to_owned(),
            }),
        }
    }

    fn get_run(&self, id: String) -> StoredRun {
        StoredRun::new(RunDirectory::new(&self.root, id))
    }
}

fn is_run_id(name: &str) -> bool {
    name.len() <= MAX_RUN_ID_CHARS
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

fn has_timestamp(id: &str) -> bool {
    id.starts_with(|first: char| first.is_ascii_digit()) && id.get(23..25) == Some("Z-")
}
