//! Computes how a directory differs from the tree of its `HEAD`, including its submodules and nested repositories.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::State;
use gix::index::entry::Stat;
use gix::objs::tree::EntryKind;

use super::SnapshotError;
use super::file_reader::{BlobWriter, FileCache, FileRecord, MAX_COPIED_FILE_BYTES, read_verbatim};
use super::scan_index::ScanIndex;
use super::trees::{Leaves, Overlay, convert_entry, list_leaves};
use crate::content::{Content, ContentReader};
use crate::exempt_paths::ExemptPaths;
use crate::paths::{join_path, join_relative_path};
use crate::repository::{HeadState, TreeLeaf};
use crate::status_scan::{StatusScan, has_same_size_and_mtime, is_same_stat};
use crate::{Error, Repository, Result};

/// How often a scan restarts because another process removed a directory during it.
const MAX_SCAN_RESTARTS: u32 = 20;

/// The result of [`Scanner::scan`].
#[derive(Default)]
pub(super) struct DirectoryState {
    pub head: HeadState,
    /// The differences from the tree of `head`.
    pub overlay: Overlay,
    pub digests: Leaves,
    /// The object directories of the nested repositories whose blobs `overlay` refers to.
    pub object_directories: BTreeSet<PathBuf>,
    /// The submodules that have no uncommitted changes, and therefore no files in `overlay`.
    clean_submodules: Vec<(BString, DirectoryState)>,
}

pub(super) struct Scanner {
    /// Provides the configuration. It is the repository of `root` only if `is_checkout` is set.
    repository: Repository,
    root: PathBuf,
    is_checkout: bool,
    exempt_paths: ExemptPaths,
    index: Option<ScanIndex>,
    cache: FileCache,
    /// The scanners of the submodules and nested repositories that the previous scan found.
    nested_scanners: BTreeMap<BString, Scanner>,
}

impl Scanner {
    pub fn for_checkout(repository: Repository, exempt_paths: ExemptPaths) -> Self {
        let root = repository.root().to_owned();
        Self { is_checkout: true, ..Self::for_directory(repository, root, exempt_paths) }
    }

    /// Treats every file below `root` as untracked.
    pub fn for_directory(repository: Repository, root: PathBuf, exempt_paths: ExemptPaths) -> Self {
        let (cache, nested_scanners) = Default::default();
        Self { repository, root, is_checkout: false, exempt_paths, index: None, cache, nested_scanners }
    }

    pub fn read_head(&self) -> Result<HeadState> {
        if self.is_checkout { self.repository.read_head_state() } else { Ok(HeadState::default()) }
    }

    /// Whether the previous scan used the current index file and the tree of `head`.
    pub fn has_current_index(&self, head: &HeadState) -> bool {
        let head_tree = head.revision.map(|revision| revision.tree);
        self.index.as_ref().is_some_and(|index| !self.is_checkout || index.is_current(&self.repository, head_tree))
    }

    /// The index of the previous scan, or `None` if it had no staged changes.
    pub fn get_staged_index(&self) -> Option<&State> {
        self.index.as_ref()?.original.as_ref()
    }

    pub fn count_tracked_files(&self) -> usize {
        let own_count = self.index.as_ref().map_or(0, |index| index.directory.index.entries().len());
        own_count + self.nested_scanners.values().map(Self::count_tracked_files).sum::<usize>()
    }

    /// Those of `paths` that are untracked and match an ignore rule.
    pub fn retain_ignored<T>(&mut self, head: &HeadState, paths: &mut Vec<(BString, T)>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let (index, repo) = (self.take_index(head)?, self.repository.with_workdir(&self.root)?);
        let index = &self.index.insert(index).directory.index;
        let source = gix::worktree::stack::state::ignore::Source::WorktreeThenIdMappingIfNotSkipped;
        let mut excludes = repo.excludes(index, None, source)?;
        paths.retain(|(path, _)| {
            index.entry_by_path(path.as_ref()).is_none()
                && excludes.at_entry(path.as_bstr(), None).is_ok_and(|platform| platform.is_excluded())
        });
        Ok(())
    }

    pub fn scan(&mut self, head: HeadState, writer: &BlobWriter) -> Result<DirectoryState> {
        let mut index = self.take_index(&head)?;
        let scan = self.scan_status(&mut index)?;
        let mut state = DirectoryState { head, ..DirectoryState::default() };
        let mut records = self.read_files(&index, &scan, writer)?;
        self.scan_nested_repositories(&index, &scan, writer, &mut records, &mut state)?;
        state.overlay.extend(index.staged.iter().map(|(path, difference)| (path.clone(), difference.new)));
        for (path, record) in records {
            let committed = match index.staged.get(&path) {
                Some(difference) => difference.old,
                None => index.directory.index.entry_by_path(path.as_ref()).and_then(convert_entry),
            };
            state.digests.extend(record.digest.map(|digest| (path.clone(), digest)));
            if record.leaf == committed {
                state.overlay.remove(&path);
            } else {
                state.overlay.insert(path, record.leaf);
            }
        }
        self.index = Some(index);
        Ok(state)
    }

    fn take_index(&mut self, head: &HeadState) -> Result<ScanIndex> {
        let is_current = self.has_current_index(head);
        if let Some(index) = self.index.take().filter(|_| is_current) {
            return Ok(index);
        }
        // A cached record depends on the index entry of its file.
        self.cache = FileCache::default();
        let mut index = match self.is_checkout {
            true => ScanIndex::read(&self.repository, head.revision.map(|revision| revision.tree))?,
            false => ScanIndex::create_empty(&self.repository, &self.root),
        };
        index.mask_directories(&self.exempt_paths);
        Ok(index)
    }

    /// As in `git add -A`, the files of an unreadable tracked directory keep their staged contents.
    fn scan_status(&self, index: &mut ScanIndex) -> Result<StatusScan> {
        let mut restart_count = 0;
        loop {
            let error = match index.directory.scan_status(&self.repository) {
                Err(Error::TooManyUntrackedFiles { example }) => {
                    return Err(SnapshotError::TooManyFiles { root: self.root.clone(), example }.into());
                }
                Err(error) => error,
                Ok(scan) => return Ok(scan),
            };
            let Error::File { path, source } = &error else { return Err(error) };
            let directory = path.strip_prefix(&self.root).unwrap_or(path).as_os_str().as_bytes().as_bstr();
            match source.kind() {
                ErrorKind::PermissionDenied if index.remove_directory(directory) => {}
                ErrorKind::NotFound | ErrorKind::NotADirectory if restart_count < MAX_SCAN_RESTARTS => {
                    restart_count += 1
                }
                _ => return Err(error),
            }
        }
    }

    /// The record of each file that may differ from its index entry.
    fn read_files(
        &mut self,
        index: &ScanIndex,
        scan: &StatusScan,
        writer: &BlobWriter,
    ) -> Result<BTreeMap<BString, FileRecord>> {
        let directory = &index.directory;
        let missing = scan.missing.iter().map(|entry_index| directory.get_entry_path(*entry_index));
        let missing = missing.filter(|path| !self.exempt_paths.contains(path));
        let mut records: BTreeMap<_, _> = missing.map(|path| (path.to_owned(), FileRecord::default())).collect();
        let tracked = scan.possibly_modified.iter().map(|&(entry_index, current)| {
            let entry = &directory.index.entries()[entry_index];
            let staged = convert_entry(entry).map(|leaf| TrackedFile { leaf, recorded: entry.stat, current });
            (directory.get_entry_path(entry_index), staged)
        });
        let untracked =
            scan.untracked.iter().map(|path| (path.as_bstr(), None)).filter(|(path, _)| is_valid_path(path));
        let repo = self.repository.with_workdir(&self.root)?;
        let mut reader = ContentReader::new(&repo, &self.root, &directory.index)?;
        for (path, tracked) in tracked.chain(untracked).filter(|(path, _)| !self.exempt_paths.contains(path)) {
            let file = join_path(&self.root, path);
            let read = || read_file(&mut reader, path, &file, tracked, writer);
            records.insert(path.to_owned(), self.cache.get_or_read(&file, writer, read)?);
        }
        Ok(records)
    }

    fn scan_nested_repositories(
        &mut self,
        index: &ScanIndex,
        scan: &StatusScan,
        writer: &BlobWriter,
        records: &mut BTreeMap<BString, FileRecord>,
        state: &mut DirectoryState,
    ) -> Result<()> {
        let mut previous_scanners = std::mem::take(&mut self.nested_scanners);
        let submodules = scan.populated_submodules.iter().map(|entry| (index.directory.get_entry_path(*entry), true));
        for (path, is_submodule) in
            submodules.chain(scan.nested_repositories.iter().map(|path| (path.as_bstr(), false)))
        {
            if self.exempt_paths.contains(path) {
                continue;
            }
            let mut scanner = previous_scanners.remove(path).unwrap_or_else(|| self.create_nested_scanner(path));
            let nested = scanner.scan(scanner.read_head()?, writer)?;
            let is_clean = nested.overlay.keys().all(|path| scanner.exempt_paths.contains(path));
            if let Some(revision) = nested.head.revision.filter(|_| is_submodule && is_clean) {
                records.insert(path.to_owned(), TreeLeaf { kind: EntryKind::Commit, id: revision.commit.0 }.into());
                state.clean_submodules.push((path.to_owned(), nested));
            } else {
                records.insert(path.to_owned(), FileRecord::default());
                scanner.flatten(path, nested, records, &mut state.object_directories)?;
            }
            self.nested_scanners.insert(path.to_owned(), scanner);
        }
        Ok(())
    }

    /// A repository that cannot be opened, or that has another object format, is scanned as a plain directory.
    fn create_nested_scanner(&self, path: &BStr) -> Self {
        let (root, exempt_paths) = (join_path(&self.root, path), self.exempt_paths.descend(path));
        match Repository::discover(&root) {
            Ok(nested) if nested.root() == root && nested.hash_kind() == self.repository.hash_kind() => {
                Self::for_checkout(nested, exempt_paths)
            }
            _ => Self::for_directory(self.repository.clone(), root, exempt_paths),
        }
    }

    /// Adds every file of `state`, a result of this scanner, to `records` below `prefix`.
    fn flatten(
        &self,
        prefix: &BStr,
        state: DirectoryState,
        records: &mut BTreeMap<BString, FileRecord>,
        object_directories: &mut BTreeSet<PathBuf>,
    ) -> Result<()> {
        object_directories.extend(state.object_directories);
        if self.is_checkout {
            object_directories.insert(self.repository.common_dir()?.join("objects"));
        }
        let committed = list_leaves(&self.repository, state.head.revision.map(|revision| revision.tree))?;
        for (path, leaf) in committed.into_iter().map(|(path, leaf)| (path, Some(leaf))).chain(state.overlay) {
            let record = FileRecord { leaf, digest: state.digests.get(&path).copied() };
            records.insert(join_relative_path(prefix, &path), record);
        }
        for (path, submodule) in state.clean_submodules {
            let prefix = join_relative_path(prefix, &path);
            records.remove(&prefix);
            self.nested_scanners[&path].flatten(prefix.as_ref(), submodule, records, object_directories)?;
        }
        Ok(())
    }
}

/// The index entry of a file, and the file's current metadata.
#[derive(Clone, Copy)]
struct TrackedFile {
    leaf: TreeLeaf,
    recorded: Stat,
    current: Stat,
}

fn read_file(
    reader: &mut ContentReader,
    path: &BStr,
    file: &std::path::Path,
    tracked: Option<TrackedFile>,
    writer: &BlobWriter,
) -> Result<FileRecord> {
    if tracked.is_none() && file.symlink_metadata().is_ok_and(|metadata| metadata.len() > MAX_COPIED_FILE_BYTES) {
        return read_verbatim(file, writer);
    }
    let has_matching_stat = tracked.is_some_and(|tracked| is_same_stat(&tracked.recorded, &tracked.current));
    match (reader.compare_file(path, tracked.map(|tracked| tracked.leaf), has_matching_stat), tracked) {
        (Ok(Content::Changed(leaf, bytes)), _) => writer.write(leaf.kind, &bytes).map(FileRecord::from),
        (Ok(Content::Unchanged), Some(tracked)) => Ok(tracked.leaf.into()),
        // Without the filter program, only the metadata can show that the file is unchanged.
        (Ok(Content::Unconvertible(_)), Some(tracked))
            if has_same_size_and_mtime(&tracked.recorded, &tracked.current) =>
        {
            Ok(tracked.leaf.into())
        }
        (Ok(_) | Err(Error::File { .. }), _) => read_verbatim(file, writer),
        (Err(error), _) => Err(error),
    }
}

/// Git refuses to track or check out a path with a component such as `.GIT` or `git~1`.
pub(super) fn is_valid_path(path: &BStr) -> bool {
    let options = gix::validate::path::component::Options { protect_windows: false, ..Default::default() };
    path.split_str("/").all(|component| gix::validate::path::component(component.as_bstr(), None, options).is_ok())
}
