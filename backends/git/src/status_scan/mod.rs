//! Finds the paths of a checkout that may differ from its index, in one traversal that reads no file contents.
//!
//! A run scans several times for each writer, which dominates its cost on a large repository. The scan differs from a
//! general `git status` in three ways:
//! - It evaluates ignore rules only for untracked paths.
//! - It compares timestamps in nanoseconds, so the files of a new worktree are not read again.
//! - It lists a directory only if the [`ListingCache`] has no current entry for it.

mod stat;

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::stat::Time;
use gix::index::entry::{Flags, Mode, Stat};
use gix::index::{AccelerateLookup, State, accelerate};
use gix::worktree::stack::state::ignore::Source;

pub(crate) use self::stat::{has_same_size_and_mtime, is_same_stat, read_stat};
use self::stat::{is_racy, read_stat_at};
use crate::error::IoResultExt;
use crate::paths::join_path;
use crate::{Error, Result};

/// The message of [`Error::TooManyUntrackedFiles`] states this value.
const MAX_UNTRACKED_FILES: usize = 200_000;

/// The metadata of each directory whose listing matched the index exactly. A key is empty or ends with `/`.
pub(crate) type ListingCache = HashMap<BString, Stat>;

/// Each `usize` is the index of an entry in the scanned Git index.
#[derive(Default)]
pub(crate) struct StatusScan {
    /// Entries whose metadata changed or is racy, each with its current metadata.
    pub possibly_modified: Vec<(usize, Stat)>,
    pub missing: Vec<usize>,
    /// Submodules whose directory is not empty.
    pub populated_submodules: Vec<usize>,
    /// Files and symbolic links that `git add -A` would add.
    pub untracked: Vec<BString>,
    /// Untracked files and directories that an ignore rule matches.
    pub ignored: Vec<BString>,
    /// Untracked directories that contain a repository.
    pub nested_repositories: Vec<BString>,
    /// The untracked children of tracked directories, including ignored ones.
    pub untracked_roots: Vec<BString>,
}

/// The `.gitignore` files that a scan applies. Global excludes and `info/exclude` always apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IgnoreRules {
    /// The files on disk, as in `git status`.
    OnDisk,
    /// A path is ignored if the files on disk ignore it, or if the blobs in the index do. Editing a `.gitignore`
    /// therefore cannot turn an installed dependency or a secret into an untracked file.
    OnDiskOrIndexed,
}

/// Scans the directory `root` against `index`, and adds to `listing_cache` if there is one.
///
/// Of the `provisioned_paths`, the scan reports only [`StatusScan::untracked_roots`].
pub(crate) fn scan_status(
    repo: &gix::Repository,
    root: &Path,
    index: &State,
    racy_threshold: Time,
    ignore_rules: IgnoreRules,
    listing_cache: Option<&mut ListingCache>,
    provisioned_paths: &BTreeSet<BString>,
) -> Result<StatusScan> {
    let (capabilities, entry_count) = (repo.filesystem_options()?, index.entries().len());
    let mut excludes = vec![repo.excludes(index, None, Source::WorktreeThenIdMappingIfNotSkipped)?];
    if ignore_rules == IgnoreRules::OnDiskOrIndexed {
        excludes.push(repo.excludes(index, None, Source::IdMapping)?);
    }
    let mut scanner = Scanner {
        root,
        index,
        racy_threshold,
        listing_cache,
        provisioned_paths,
        excludes,
        precomposes_unicode: capabilities.precompose_unicode,
        case_insensitive_lookup: capabilities.ignore_case.then(|| index.prepare_icase_backing(accelerate::Mode::Eager)),
        pending_directories: vec![(BString::default(), 0..entry_count)],
        is_present: vec![false; entry_count],
        scan: StatusScan::default(),
    };
    while let Some((prefix, entries)) = scanner.pending_directories.pop() {
        scanner.visit_directory(prefix, entries)?;
    }
    let Scanner { mut scan, is_present, .. } = scanner;
    scan.missing =
        (0..entry_count).filter(|entry| !is_present[*entry] && !is_assumed_unchanged(index, *entry)).collect();
    scan.possibly_modified.sort_unstable_by_key(|(entry_index, _)| *entry_index);
    scan.untracked.sort_unstable();
    scan.ignored.sort_unstable();
    Ok(scan)
}

/// Whether the entry has the `assume-unchanged` flag, or the `skip-worktree` flag that a sparse checkout sets.
fn is_assumed_unchanged(index: &State, entry_index: usize) -> bool {
    index.entries()[entry_index].flags.intersects(Flags::SKIP_WORKTREE | Flags::ASSUME_VALID)
}

struct Scanner<'a> {
    root: &'a Path,
    index: &'a State,
    racy_threshold: Time,
    listing_cache: Option<&'a mut ListingCache>,
    provisioned_paths: &'a BTreeSet<BString>,
    /// One stack for each set of ignore rules.
    excludes: Vec<gix::AttributeStack<'a>>,
    precomposes_unicode: bool,
    /// `Some` if `core.ignoreCase` is set.
    case_insensitive_lookup: Option<AccelerateLookup<'a>>,
    /// The path prefix of each directory to visit, with the range of the index entries below it.
    pending_directories: Vec<(BString, Range<usize>)>,
    /// For each index entry, whether its file was found.
    is_present: Vec<bool>,
    scan: StatusScan,
}

impl Scanner<'_> {
    fn visit_directory(&mut self, prefix: BString, entries: Range<usize>) -> Result<()> {
        let directory = join_path(self.root, &prefix);
        // The metadata is read before the listing, so a file created during the listing invalidates the cache entry.
        let stat = self.listing_cache.as_ref().filter(|_| !entries.is_empty()).and_then(|_| read_stat(&directory).ok());
        let cached_stat = self.listing_cache.as_ref().and_then(|cache| cache.get(&prefix));
        if cached_stat.zip(stat).is_some_and(|(cached, current)| is_same_stat(cached, &current)) {
            return self.visit_index_entries(&directory, prefix.len(), entries);
        }
        let untracked_count = self.scan.untracked_roots.len();
        let is_complete = self.list_directory(&directory, prefix.clone(), entries.clone())? == entries.len();
        if let (Some(cache), Some(stat)) = (&mut self.listing_cache, stat)
            && is_complete
            && self.scan.untracked_roots.len() == untracked_count
            && !is_racy(&stat, self.racy_threshold)
        {
            cache.insert(prefix, stat);
        }
        Ok(())
    }

    /// Visits the children of a cached directory by their names in the index, without listing the directory.
    fn visit_index_entries(&mut self, directory: &Path, prefix_length: usize, mut entries: Range<usize>) -> Result<()> {
        let handle = File::open(directory).with_path(directory)?;
        while !entries.is_empty() {
            let path = self.index.entries()[entries.start].path(self.index);
            let name = &path[prefix_length..];
            entries.start += match name.find_byte(b'/') {
                Some(slash) => self.enqueue_tracked_directory(&path[..prefix_length + slash], entries.clone()),
                None => self.visit_tracked_file(entries.start, &handle, name).map(|()| 1).with_path(directory)?,
            };
        }
        Ok(())
    }

    /// Returns how many of `entries` are files in `directory` or are below one of its subdirectories.
    fn list_directory(&mut self, directory: &Path, mut path: BString, entries: Range<usize>) -> Result<usize> {
        let (prefix_length, mut matched_count) = (path.len(), 0);
        let is_tracked = prefix_length == 0 || !entries.is_empty();
        let opened = fs::read_dir(directory).and_then(|children| Ok((children, File::open(directory)?)));
        let (children, handle) = match opened {
            // Git also skips an untracked directory that it cannot open.
            Err(error) if !is_tracked && matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound) => {
                return Ok(0);
            }
            opened => opened.with_path(directory)?,
        };
        for child in children {
            let child = child.with_path(directory)?;
            let name = child.file_name();
            if prefix_length == 0 && name == ".git" {
                continue;
            }
            path.truncate(prefix_length);
            path.extend_from_slice(name.as_bytes());
            // A copied repository keeps the settings of its original file system, so the normalized path must exist.
            if let Some(normalized) = self.normalize_path(path.as_ref(), prefix_length)
                && normalized != path
                && fs::symlink_metadata(join_path(self.root, &normalized)).is_ok()
            {
                path = normalized;
            }
            let file_type = child.file_type().with_path(directory)?;
            let is_file = file_type.is_file() || file_type.is_symlink();
            match self.find_entry(path.as_ref(), entries.clone()) {
                Some(entry_index) if is_file => {
                    self.visit_tracked_file(entry_index, &handle, name.as_bytes()).with_path(directory)?;
                    matched_count += 1;
                }
                Some(entry_index) if file_type.is_dir() && self.index.entries()[entry_index].mode == Mode::COMMIT => {
                    self.is_present[entry_index] = true;
                    let is_populated = fs::read_dir(child.path()).with_path(&child.path())?.next().is_some();
                    self.scan.populated_submodules.extend(is_populated.then_some(entry_index));
                }
                _ if file_type.is_dir()
                    && let entry_count @ 1.. = self.enqueue_tracked_directory(&path, entries.clone()) =>
                {
                    matched_count += entry_count
                }
                _ => {
                    self.scan.untracked_roots.extend(is_tracked.then(|| path.clone()));
                    if name != ".git" && !self.provisioned_paths.contains(&path) && (is_file || file_type.is_dir()) {
                        self.visit_untracked_path(&path, file_type.is_dir())?;
                    }
                }
            }
        }
        Ok(matched_count)
    }

    /// Applies `core.precomposeUnicode`, and under `core.ignoreCase` gives the last component the case that it has in
    /// the index. Returns `None` if neither setting applies.
    fn normalize_path(&self, path: &BStr, prefix_length: usize) -> Option<BString> {
        let mut path = BString::from(match path.to_str() {
            Ok(text) if self.precomposes_unicode => gix::utils::str::precompose(text.into()).into_owned().into_bytes(),
            _ => self.case_insensitive_lookup.is_some().then(|| path.to_vec())?,
        });
        let entry = self.case_insensitive_lookup.as_ref().and_then(|lookup| {
            [false, true].into_iter().find_map(|ignore_case| {
                let find_directory =
                    || self.index.entry_closest_to_directory_or_directory_icase(path.as_ref(), ignore_case, lookup);
                self.index.entry_by_path_icase(path.as_ref(), ignore_case, lookup).or_else(find_directory)
            })
        });
        if let Some(indexed_name) = entry.and_then(|entry| entry.path(self.index).get(prefix_length..path.len())) {
            path[prefix_length..].copy_from_slice(indexed_name);
        }
        Some(path)
    }

    fn find_entry(&self, path: &BStr, range: Range<usize>) -> Option<usize> {
        let offset = self.index.entries()[range.clone()].binary_search_by(|entry| entry.path(self.index).cmp(path));
        offset.ok().map(|offset| range.start + offset)
    }

    fn visit_tracked_file(&mut self, entry_index: usize, directory: &File, name: &[u8]) -> io::Result<()> {
        let current = match read_stat_at(directory, name) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            current => current?,
        };
        self.is_present[entry_index] = true;
        let recorded = &self.index.entries()[entry_index].stat;
        let is_unchanged = is_same_stat(recorded, &current) && !is_racy(&current, self.racy_threshold);
        if !is_unchanged && !is_assumed_unchanged(self.index, entry_index) {
            self.scan.possibly_modified.push((entry_index, current));
        }
        Ok(())
    }

    /// Returns the number of index entries below the directory `path`, and enqueues the directory unless that is 0.
    fn enqueue_tracked_directory(&mut self, path: &[u8], range: Range<usize>) -> usize {
        let prefix = BString::from([path, b"/"].concat());
        let entries = &self.index.entries()[range.clone()];
        let offset = entries.partition_point(|entry| entry.path(self.index) < prefix);
        let entry_count = entries[offset..].partition_point(|entry| entry.path(self.index).starts_with(&prefix));
        let start = range.start + offset;
        self.pending_directories.extend((entry_count > 0).then_some((prefix, start..start + entry_count)));
        entry_count
    }

    fn visit_untracked_path(&mut self, path: &BString, is_directory: bool) -> Result<()> {
        let mode = if is_directory { Mode::DIR } else { Mode::FILE };
        for excludes in &mut self.excludes {
            if excludes.at_entry(path.as_bstr(), Some(mode))?.is_excluded() {
                self.scan.ignored.push(path.clone());
                return Ok(());
            }
        }
        if !is_directory {
            self.scan.untracked.push(path.clone());
        } else if gix::discover::is_git(&join_path(self.root, path).join(".git")).is_ok() {
            self.scan.nested_repositories.push(path.clone());
        } else {
            self.pending_directories.push(([path.as_slice(), b"/"].concat().into(), 0..0));
        }
        if self.scan.untracked.len() > MAX_UNTRACKED_FILES {
            return Err(Error::TooManyUntrackedFiles { example: path.clone() });
        }
        Ok(())
    }
}
