//! Detects uncommitted changes in the user's checkout. Never writes to the checkout or to its index file.

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use gix::bstr::{BString, ByteSlice};
use gix::index::entry::{Flags, Stage, Stat};
use gix::status::tree_index::TrackRenames;
use gix::submodule::config::Ignore;
use serde::{Deserialize, Serialize};

use crate::exempt_paths::ExemptPaths;
use crate::indexed_directory::{EditMode, IndexedDirectory};
use crate::paths::join_path;
use crate::repository::Head;
use crate::status_scan::{has_same_size_and_mtime, read_stat};
use crate::{Id, Repository, Result, Revision};

/// The coarsest timestamp resolution of any file system.
pub(crate) const MAX_TIMESTAMP_GRANULARITY: Duration = Duration::from_secs(2);

const STATUS_HASH_DIGITS: usize = 16;

/// The state of the user's checkout when a run started to change files. Journals store this type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    /// The current branch without `refs/heads/`, or the abbreviated id of `base` if no current branch points to it.
    pub branch: String,
    /// The revision of `HEAD`, from which every branch of the run starts.
    pub base: Revision,
}

/// A read-only view of the user's checkout that caches file metadata between scans.
pub struct CheckoutMonitor {
    repository: Repository,
    exempt_paths: ExemptPaths,
    directory: IndexedDirectory,
    /// The metadata of the index file when it was read, or `None` if it did not exist.
    index_stat: Option<Stat>,
}

impl CheckoutMonitor {
    /// `exempt_paths` are the absolute paths of files and directories whose changes are not reported, such as a workflow
    /// that is edited between resumes.
    pub fn new(repository: Repository, exempt_paths: &[PathBuf]) -> Result<Self> {
        let exempt_paths = ExemptPaths::new(repository.root(), exempt_paths);
        let (directory, index_stat) = read_index(&repository)?;
        Ok(Self { repository, exempt_paths, directory, index_stat })
    }

    /// The repository whose [`Repository::root`] is monitored.
    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    /// The paths that `git status` lists, sorted, except the exempt ones.
    pub(crate) fn list_uncommitted_paths(&mut self, head: Revision) -> Result<Vec<BString>> {
        let mut paths = self.list_unstaged_paths()?;
        paths.extend(self.list_staged_paths(head.tree)?);
        Ok(paths.into_iter().filter(|path| !self.exempt_paths.contains(path)).collect())
    }

    /// Includes unmerged and intent-to-add entries.
    fn list_staged_paths(&self, head_tree: Id) -> Result<Vec<BString>> {
        let index = &self.directory.index;
        let pending_entries = index
            .entries()
            .iter()
            .filter(|entry| entry.stage() != Stage::Unconflicted || entry.flags.contains(Flags::INTENT_TO_ADD));
        let mut paths: Vec<_> = pending_entries.map(|entry| entry.path(index).to_owned()).collect();
        if !index.tree().is_some_and(|cached| cached.num_entries.is_some() && cached.id == head_tree.0) {
            let repo = self.repository.to_thread_local();
            repo.tree_index_status(&head_tree.0, index, None, TrackRenames::Disabled, |change, _, _| {
                paths.push(change.location().to_owned());
                Ok(ControlFlow::Continue(()))
            })?;
        }
        Ok(paths)
    }

    /// Includes untracked paths and changed submodules.
    fn list_unstaged_paths(&mut self) -> Result<BTreeSet<BString>> {
        if read_index_stat(&self.repository) != self.index_stat {
            (self.directory, self.index_stat) = read_index(&self.repository)?;
        }
        let started_at = SystemTime::now();
        let scan = self.directory.scan_status(&self.repository)?;
        let edits = self.directory.collect_edits(&self.repository, &scan, EditMode::CompareOnly)?;
        let mut dirty_paths: BTreeSet<_> = edits.differences.into_iter().map(|difference| difference.path).collect();
        let unconvertible: HashSet<_> = edits.unconvertible.into_values().flatten().collect();
        for (entry_index, current) in scan.possibly_modified {
            let path = self.directory.get_entry_path(entry_index).to_owned();
            let recorded = &mut self.directory.index.entries_mut()[entry_index].stat;
            if unconvertible.contains(&path) && !has_same_size_and_mtime(recorded, &current) {
                dirty_paths.insert(path);
            } else {
                // Later scans skip an unchanged file until its metadata changes, and always read a modified one.
                *recorded = if dirty_paths.contains(&path) { Stat::default() } else { current };
            }
        }
        let threshold = (started_at - MAX_TIMESTAMP_GRANULARITY).try_into().unwrap_or_default();
        self.directory.racy_threshold = self.directory.racy_threshold.max(threshold);
        for entry_index in scan.populated_submodules {
            if self.is_submodule_changed(entry_index)? {
                dirty_paths.insert(self.directory.get_entry_path(entry_index).to_owned());
            }
        }
        dirty_paths.extend(scan.untracked.into_iter().chain(scan.nested_repositories));
        Ok(dirty_paths)
    }

    /// Applies the setting `submodule.NAME.ignore`.
    fn is_submodule_changed(&self, entry_index: usize) -> Result<bool> {
        let path = self.directory.get_entry_path(entry_index);
        let recorded_commit = Id(self.directory.index.entries()[entry_index].id);
        let repo = self.repository.to_thread_local();
        let declaration = repo
            .submodules()?
            .into_iter()
            .flatten()
            .find(|module| module.path().is_ok_and(|declared| *declared == *path));
        let ignore = declaration.map(|module| module.ignore()).transpose()?.flatten().unwrap_or_default();
        let submodule = Repository::discover(&join_path(self.repository.root(), path))?;
        if ignore == Ignore::All || submodule.root() == self.repository.root() {
            return Ok(false);
        }
        let head = submodule.find_revision(Head::read(submodule.git_dir())?.commit)?;
        if head.commit != recorded_commit || ignore == Ignore::Dirty {
            return Ok(head.commit != recorded_commit);
        }
        let mut monitor = Self::new(submodule, &[])?;
        let dirty_paths = monitor.list_uncommitted_paths(head)?;
        let is_tracked = |path: &BString| monitor.directory.index.entry_by_path(path.as_ref()).is_some();
        Ok(dirty_paths.iter().any(|path| ignore != Ignore::Untracked || is_tracked(path)))
    }

    /// Journals store this hash, so its input must not change.
    fn hash_status(&mut self) -> Result<String> {
        let unstaged_paths = self.list_unstaged_paths()?;
        let (mut hasher, index) = (blake3::Hasher::new(), &self.directory.index);
        for entry in index.entries().iter().filter(|entry| !self.exempt_paths.contains(entry.path(index))) {
            hasher.update(entry.path(index)).update(&entry.mode.bits().to_be_bytes()).update(entry.id.as_bytes());
        }
        for path in unstaged_paths.iter().filter(|path| !self.exempt_paths.contains(path)) {
            let Stat { mtime, size, .. } = read_stat(join_path(self.repository.root(), path)).unwrap_or_default();
            hasher
                .update(path.as_bytes())
                .update([0, mtime.secs, mtime.nsecs, size].map(u32::to_be_bytes).as_flattened());
        }
        Ok(hasher.finalize().to_hex()[..STATUS_HASH_DIGITS].to_owned())
    }
}

/// A hash of 16 hexadecimal digits that changes when a file changes that is neither ignored nor in `exempt_files`.
///
/// Costs about one `git status`. Returns `None` if `directory` is not in a checkout, or the checkout cannot be read.
pub fn hash_checkout_status(directory: &Path, exempt_files: &[PathBuf]) -> Option<String> {
    Repository::discover(directory)
        .and_then(|repository| CheckoutMonitor::new(repository, exempt_files)?.hash_status())
        .ok()
}

pub(crate) fn read_index_stat(repository: &Repository) -> Option<Stat> {
    repository.to_thread_local().index_path().canonicalize().and_then(read_stat).ok()
}

/// Returns an empty index and no metadata if the index file does not exist.
pub(crate) fn read_index(repository: &Repository) -> Result<(IndexedDirectory, Option<Stat>)> {
    let (repo, index_stat) = (repository.to_thread_local(), read_index_stat(repository));
    let index = match index_stat {
        Some(_) => repo.open_index()?,
        None => gix::index::File::from_state(gix::index::State::new(repo.object_hash()), repo.index_path()),
    };
    let root = repository.root().to_owned();
    Ok((IndexedDirectory::new(root, index, index_stat.unwrap_or_default().mtime), index_stat))
}
