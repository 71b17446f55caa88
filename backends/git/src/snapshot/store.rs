//! Opens the snapshot directory of a run, and captures snapshots into it.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::Snapshot;
use gix::bstr::ByteSlice;
use gix::index::entry::Mode;
use gix::worktree::stack::state::ignore::Source;

use super::file_reader::{BlobWriter, FileCache, read_verbatim};
use super::git_state::{GitState, hash_git_state, list_refs};
use super::private_repository::{add_alternates, initialize_repository};
use super::project_files::{find_codex_files, list_codex_homes};
use super::scanner::{DirectoryState, Scanner};
use super::trees::{Leaves, get_empty_tree, write_leaves, write_tree};
use crate::checkout_monitor::read_index;
use crate::error::IoResultExt;
use crate::exempt_paths::{ExemptPaths, strip_directory};
use crate::paths::join_path;
use crate::repository::HeadState;
use crate::{Error, Repository, Result, Revision, ScanMode};

/// [`ScanMode::Throttled`] has no effect on a checkout with fewer files.
const THROTTLE_MIN_ENTRIES: usize = 5_000;
/// The interval between throttled scans, as a multiple of the duration of the previous scan.
const THROTTLE_FACTOR: u32 = 20;
/// Limits the throttling after a slow scan, such as a capture that copied many files.
const MAX_THROTTLE_INTERVAL: Duration = Duration::from_secs(5);

/// A reference-counted handle to the snapshots and snapshot worktrees of one run.
#[derive(Clone)]
pub struct SnapshotStore(Arc<StoreInner>);

struct StoreInner {
    /// The user's repository, or `None` outside Git.
    source: Option<Repository>,
    root: PathBuf,
    working_directory: PathBuf,
    directory: PathBuf,
    exempt_paths: ExemptPaths,
    /// Guards the files of `directory` that worktrees share. Its value is the private repository, once it is open.
    private: Mutex<Option<Repository>>,
    /// Locked before `private`. `None` until the first scan.
    scan_cache: Mutex<Option<ScanCache>>,
    last_scan_start: Mutex<Option<Instant>>,
}

/// The state that captures and monitors share, so that no unchanged file is read twice.
struct ScanCache {
    scanner: Scanner,
    project_cache: FileCache,
    /// The previous result, and the instant until which [`ScanMode::Throttled`] reuses it.
    previous: Option<(Arc<CheckoutState>, Instant)>,
}

/// The contents of the checkout at the time of one scan.
pub(super) struct CheckoutState {
    /// Its `digests` include those of `project_files`.
    pub files: DirectoryState,
    pub project_files: Leaves,
}

impl SnapshotStore {
    /// Writes nothing: the first operation that needs `store_directory` creates it.
    ///
    /// `exempt_paths` are absolute paths of files or directories, which need not exist. They never count as changed,
    /// and a directory among them is never walked. `store_directory` and `CODEX_HOME` are always exempt.
    pub fn open(working_directory: &Path, store_directory: &Path, exempt_paths: &[PathBuf]) -> Result<Self> {
        let working_directory = working_directory.canonicalize().with_path(working_directory)?;
        let directory = std::path::absolute(store_directory).with_path(store_directory)?;
        let source = match Repository::discover(&working_directory) {
            Ok(repository) => is_part_of_checkout(&repository, &working_directory)?.then_some(repository),
            Err(Error::NotInCheckout { .. }) => None,
            // Git also refuses a repository that another user owns, or that has an unknown extension.
            Err(error) => {
                tracing::warn!("treating {} as a directory outside Git: {error}", working_directory.display());
                None
            }
        };
        let root = source.as_ref().map_or(&*working_directory, Repository::root).to_owned();
        let exempt_paths =
            [exempt_paths, &list_codex_homes(&root, &working_directory), std::slice::from_ref(&directory)];
        let exempt_paths = ExemptPaths::new(&root, &exempt_paths.concat());
        let (private, scan_cache, last_scan_start) = Default::default();
        Ok(Self(Arc::new(StoreInner {
            source,
            root,
            working_directory,
            directory,
            exempt_paths,
            private,
            scan_cache,
            last_scan_start,
        })))
    }

    /// The canonical root of the user's checkout, or the working directory outside Git. A working directory that the
    /// enclosing repository ignores, and in which it tracks nothing, is outside Git.
    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// The user's repository, or `None` outside Git.
    pub fn repository(&self) -> Option<&Repository> {
        self.0.source.as_ref()
    }

    /// When the latest completed scan of every file started. A throttled comparison does not advance it.
    pub fn get_last_scan_start(&self) -> Option<Instant> {
        *self.0.last_scan_start.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records the files of the checkout, its `HEAD`, its refs and its index.
    pub fn capture_checkout(&self) -> Result<Snapshot> {
        let writer = BlobWriter::storing(&self.open_private_repository()?);
        self.with_scan_cache(|cache| {
            let (state, refs) = std::thread::scope(|scope| {
                let refs = scope.spawn(|| self.repository().map(list_refs).transpose());
                let state = cache.scanner.read_head().and_then(|head| self.scan(cache, head, &writer));
                (state, refs.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            });
            let (state, refs) = (state?, refs?);
            let DirectoryState { head, overlay, digests, object_directories, .. } = &state.files;
            if !object_directories.is_empty() {
                let mut private = self.lock_directory();
                add_alternates(&self.get_private_git_dir(), object_directories)?;
                *private = None;
            }
            let private = self.open_private_repository()?;
            let base = head.revision.map_or_else(|| get_empty_tree(&private), |revision| revision.tree);
            let snapshot = Snapshot {
                tree: write_tree(&private, base, overlay)?,
                head: head.revision,
                branch: head.branch.clone(),
                project_tree: write_leaves(&private, &state.project_files)?,
                digest_tree: write_leaves(&private, digests)?,
                git_state_hash: refs.as_ref().map(|refs| hash_git_state(refs, cache.scanner.get_staged_index())),
            };
            if let Some((source, refs)) = self.repository().zip(refs) {
                GitState::new(self.directory(), &snapshot).save(source, &refs, cache.scanner.get_staged_index())?;
            }
            Ok(snapshot)
        })
    }

    /// Records the files of `revision` and the ignored Codex files of the checkout.
    ///
    /// The snapshot is on the current branch if that points to `revision`, and is detached otherwise.
    pub fn capture_revision(&self, revision: Revision) -> Result<Snapshot> {
        let source = self.repository().ok_or_else(|| Error::NotInCheckout { directory: self.root().to_owned() })?;
        source.require_blobs(revision)?;
        let (private, head) = (self.open_private_repository()?, source.read_head_state()?);
        let (writer, mut digests) = (BlobWriter::storing(&private), Leaves::new());
        self.with_scan_cache(|cache| {
            let mut project_files = self.scan_project_files(cache, &head, &writer, &mut digests)?;
            let repo = source.to_thread_local();
            let tree = repo.find_tree(revision.tree.0)?;
            project_files
                .retain(|path, _| matches!(tree.lookup_entry_by_path(join_path(Path::new(""), path)), Ok(None)));
            digests.retain(|path, _| project_files.contains_key(path));
            let snapshot = Snapshot {
                tree: revision.tree,
                head: Some(revision),
                branch: head.branch.clone().filter(|_| head.revision == Some(revision)),
                project_tree: write_leaves(&private, &project_files)?,
                digest_tree: write_leaves(&private, &digests)?,
                git_state_hash: None,
            };
            GitState::new(self.directory(), &snapshot).save(source, &list_refs(source)?, None)?;
            Ok(snapshot)
        })
    }

    /// Scans the checkout without writing any object, unless `mode` allows the previous result.
    pub(super) fn read_checkout_state(&self, head: HeadState, mode: ScanMode) -> Result<Arc<CheckoutState>> {
        self.with_scan_cache(|cache| match &cache.previous {
            Some((state, throttled_until))
                if mode == ScanMode::Throttled
                    && Instant::now() < *throttled_until
                    && state.files.head.revision == head.revision
                    && cache.scanner.has_current_index(&head) =>
            {
                Ok(state.clone())
            }
            _ => self.scan(cache, head, &BlobWriter::hashing(self.get_hash_kind())),
        })
    }

    fn scan(&self, cache: &mut ScanCache, head: HeadState, writer: &BlobWriter) -> Result<Arc<CheckoutState>> {
        let started_at = Instant::now();
        cache.previous = None;
        let mut digests = Leaves::new();
        let project_files = self.scan_project_files(cache, &head, writer, &mut digests)?;
        let mut files = cache.scanner.scan(head, writer)?;
        files.digests.extend(digests);
        let is_large = cache.scanner.count_tracked_files() + files.overlay.len() >= THROTTLE_MIN_ENTRIES;
        let interval = (started_at.elapsed() * if is_large { THROTTLE_FACTOR } else { 0 }).min(MAX_THROTTLE_INTERVAL);
        *self.0.last_scan_start.lock().unwrap_or_else(PoisonError::into_inner) = Some(started_at);
        let state = Arc::new(CheckoutState { files, project_files });
        cache.previous = Some((state.clone(), Instant::now() + interval));
        Ok(state)
    }

    fn scan_project_files(
        &self,
        cache: &mut ScanCache,
        head: &HeadState,
        writer: &BlobWriter,
        digests: &mut Leaves,
    ) -> Result<Leaves> {
        let mut files = find_codex_files(self.root(), self.working_directory(), self.exempt_paths())?;
        cache.scanner.retain_ignored(head, &mut files)?;
        let mut leaves = Leaves::new();
        for (path, file) in files {
            let record = cache.project_cache.get_or_read(&file, writer, || read_verbatim(&file, writer))?;
            digests.extend(record.digest.map(|digest| (path.clone(), digest)));
            leaves.extend(record.leaf.map(|leaf| (path, leaf)));
        }
        Ok(leaves)
    }

    fn with_scan_cache<T>(&self, action: impl FnOnce(&mut ScanCache) -> Result<T>) -> Result<T> {
        let mut guard = self.0.scan_cache.lock().unwrap_or_else(PoisonError::into_inner);
        let cache = match &mut *guard {
            Some(cache) => cache,
            None => {
                let exempt_paths = self.exempt_paths().clone();
                let scanner = match self.repository() {
                    Some(source) => Scanner::for_checkout(source.clone(), exempt_paths),
                    None => Scanner::for_directory(self.open_private_repository()?, self.root().into(), exempt_paths),
                };
                guard.insert(ScanCache { scanner, project_cache: FileCache::default(), previous: None })
            }
        };
        action(cache)
    }

    /// Creates the repository if it does not exist.
    pub(super) fn open_private_repository(&self) -> Result<Repository> {
        let mut private = self.lock_directory();
        if let Some(repository) = &*private {
            return Ok(repository.clone());
        }
        initialize_repository(&self.get_private_git_dir(), self.repository())?;
        Ok(private.insert(Repository::open(&self.get_private_git_dir())?).clone())
    }

    pub(super) fn lock_directory(&self) -> MutexGuard<'_, Option<Repository>> {
        self.0.private.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The name contains the object format, which changes if the user runs `git init` between two executions.
    pub(super) fn get_private_git_dir(&self) -> PathBuf {
        self.directory().join(format!("{}.git", self.get_hash_kind()))
    }

    pub(super) fn get_hash_kind(&self) -> gix::hash::Kind {
        self.repository().map_or(gix::hash::Kind::Sha1, Repository::hash_kind)
    }

    pub(super) fn directory(&self) -> &Path {
        &self.0.directory
    }

    pub(super) fn working_directory(&self) -> &Path {
        &self.0.working_directory
    }

    pub(super) fn exempt_paths(&self) -> &ExemptPaths {
        &self.0.exempt_paths
    }
}

/// Whether a snapshot of the checkout can contain files below `directory`.
fn is_part_of_checkout(repository: &Repository, directory: &Path) -> Result<bool> {
    let Ok(relative_path) = directory.strip_prefix(repository.root()) else { return Ok(false) };
    let (repo, relative_path) = (repository.with_workdir(repository.root())?, relative_path.as_os_str().as_bytes());
    let empty_index = gix::index::State::new(repo.object_hash());
    let mut excludes = repo.excludes(&empty_index, None, Source::WorktreeThenIdMappingIfNotSkipped)?;
    if relative_path.is_empty() || !excludes.at_entry(relative_path.as_bstr(), Some(Mode::DIR))?.is_excluded() {
        return Ok(true);
    }
    let index = read_index(repository)?.0.index;
    Ok(index.entries().iter().any(|entry| strip_directory(entry.path(&index), relative_path).is_some()))
}
