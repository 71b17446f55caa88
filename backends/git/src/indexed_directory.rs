//! Compares a directory with an in-memory Git index, and updates the two together.
//!
//! No removal follows a symbolic link, so no file outside the directory is deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, iter};

use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::stat::Time;
use gix::index::entry::{Flags, Mode};
use gix::objs::tree::{EntryKind, EntryMode};
use gix::progress::Discard;
use gix::worktree::stack::state::attributes::Source;

use crate::content::{Content, ContentReader};
use crate::error::IoResultExt;
use crate::filter_formats::hash_file;
use crate::paths::{join_path, remove_path};
use crate::provision::ProvisionState;
use crate::repository::{Difference, TreeLeaf};
use crate::status_scan::{IgnoreRules, ListingCache, StatusScan, is_same_stat, read_stat, scan_status};
use crate::{Error, Id, Repository, Result, UncommittableReason};

pub(crate) struct IndexedDirectory {
    pub root: PathBuf,
    pub index: gix::index::File,
    /// A file that last changed before this time is unchanged if its metadata matches its index entry.
    pub racy_threshold: Time,
    pub ignore_rules: IgnoreRules,
    /// `None` unless adding a file was observed to change the directory's mtime. Some network mounts do not change it.
    pub listing_cache: Option<ListingCache>,
    /// Untracked files and directories that never count as changes, whatever the ignore rules are.
    pub provisioned_paths: BTreeSet<BString>,
}

/// The differences between the index and the files.
#[derive(Default)]
pub(crate) struct Edits {
    pub differences: Vec<Difference>,
    /// Files whose blob cannot be computed and that may therefore differ, grouped by reason.
    pub unconvertible: BTreeMap<UncommittableReason, Vec<BString>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EditMode {
    /// Reads only tracked files, and writes no object.
    CompareOnly,
    /// Also reads untracked files, and writes a blob for each changed file.
    WriteBlobs,
}

impl IndexedDirectory {
    pub fn new(root: PathBuf, index: gix::index::File, racy_threshold: Time) -> Self {
        Self {
            root,
            index,
            racy_threshold,
            ignore_rules: IgnoreRules::OnDisk,
            listing_cache: None,
            provisioned_paths: BTreeSet::new(),
        }
    }

    /// Builds the index from `tree`, with no metadata. [`Self::write_index`] writes it to `git_dir`.
    pub fn from_tree(repository: &Repository, root: PathBuf, git_dir: &Path, tree: Id) -> Result<Self> {
        let mut index = repository.to_thread_local().index_from_tree(&tree.0)?;
        index.set_path(git_dir.join("index"));
        Ok(Self::new(root, index, Default::default()))
    }

    /// Copies the metadata of each entry that the index file has with the same blob and mode.
    pub fn load_stored_stats(&mut self) {
        let path = self.index.path();
        if let Ok(index_stat) = read_stat(path)
            && let Ok(stored_index) = gix::index::File::at(path, self.index.object_hash(), false, Default::default())
        {
            for (entry, path) in self.index.entries_mut_with_paths() {
                let stored = stored_index
                    .entry_by_path(path)
                    .filter(|stored| (stored.id, stored.mode) == (entry.id, entry.mode));
                entry.stat = stored.map_or_default(|stored| stored.stat);
            }
            self.racy_threshold = index_stat.mtime;
        }
    }

    /// The directory that contains the index file.
    pub fn get_git_dir(&self) -> &Path {
        self.index.path().parent().unwrap_or(self.index.path())
    }

    pub fn scan_status(&mut self, repository: &Repository) -> Result<StatusScan> {
        let repo = repository.with_workdir(&self.root)?;
        scan_status(
            &repo,
            &self.root,
            &self.index,
            self.racy_threshold,
            self.ignore_rules,
            self.listing_cache.as_mut(),
            &self.provisioned_paths,
        )
    }

    pub fn get_entry_path(&self, entry_index: usize) -> &BStr {
        self.index.entries()[entry_index].path(&self.index)
    }

    pub fn get_entry_leaf(&self, entry_index: usize) -> Option<TreeLeaf> {
        let entry = &self.index.entries()[entry_index];
        entry.mode.to_tree_entry_mode().map(|mode| TreeLeaf { kind: mode.kind(), id: entry.id })
    }

    /// Reads the files that `scan` reports. The index must not have changed since the scan.
    pub fn collect_edits(&self, repository: &Repository, scan: &StatusScan, mode: EditMode) -> Result<Edits> {
        let repo = repository.with_workdir(&self.root)?;
        let mut edits = Edits::default();
        edits.differences.extend(scan.missing.iter().map(|&entry_index| Difference {
            path: self.get_entry_path(entry_index).to_owned(),
            old: self.get_entry_leaf(entry_index),
            new: None,
        }));
        let tracked = scan.possibly_modified.iter().map(|&(entry_index, current)| {
            let has_matching_stat = is_same_stat(&self.index.entries()[entry_index].stat, &current);
            (self.get_entry_path(entry_index), self.get_entry_leaf(entry_index), has_matching_stat)
        });
        let untracked = scan.untracked.iter().filter(|_| mode == EditMode::WriteBlobs);
        let mut reader = ContentReader::new(&repo, &self.root, &self.index)?;
        for (path, old, has_matching_stat) in tracked.chain(untracked.map(|path| (path.as_bstr(), None, false))) {
            match reader.compare_file(path, old, has_matching_stat)? {
                Content::Unchanged => {}
                Content::Unconvertible(_) if old.is_some_and(|old| self.has_provisioned_content(path, old)) => {}
                Content::Unconvertible(reason) => edits.unconvertible.entry(reason).or_default().push(path.to_owned()),
                Content::Changed(leaf, bytes) => {
                    if mode == EditMode::WriteBlobs {
                        repo.write_blob(bytes)?;
                    }
                    edits.differences.push(Difference { path: path.to_owned(), old, new: Some(leaf) });
                }
            }
        }
        Ok(edits)
    }

    /// Whether the filtered file at `path` has the mode of `leaf`, and the contents that provisioning supplied for it.
    fn has_provisioned_content(&self, path: &BStr, leaf: TreeLeaf) -> bool {
        let file = join_path(&self.root, path);
        let is_executable = leaf.kind == EntryKind::BlobExecutable;
        ProvisionState::new(self.get_git_dir()).read_content_digest(leaf.id).is_some_and(|expected| {
            fs::symlink_metadata(&file).is_ok_and(|metadata| (metadata.mode() & 0o100 != 0) == is_executable)
                && hash_file(&file).is_ok_and(|actual| actual == expected)
        })
    }

    /// Whether `scan` found any file that differs from the index and is not ignored. Writes no object.
    pub fn has_changes(&self, repository: &Repository, scan: &StatusScan) -> Result<bool> {
        let edits = self.collect_edits(repository, scan, EditMode::CompareOnly)?;
        let is_clean = scan.untracked.is_empty()
            && scan.nested_repositories.is_empty()
            && scan.populated_submodules.is_empty()
            && edits.unconvertible.is_empty()
            && edits.differences.is_empty();
        Ok(!is_clean)
    }

    /// Applies `differences` to the index only. A changed entry has no metadata, so every scan reports its file.
    pub fn update_index(&mut self, differences: &[Difference]) {
        if differences.is_empty() {
            return;
        }
        let changed_paths: BTreeSet<_> = differences.iter().map(|difference| difference.path.as_bstr()).collect();
        self.index.remove_entries(|_, path, _| changed_paths.contains(path));
        for Difference { path, new, .. } in differences {
            if let Some(cache) = &mut self.listing_cache {
                for prefix_length in iter::once(0).chain(path.find_iter("/").map(|slash| slash + 1)) {
                    cache.remove(path[..prefix_length].as_bstr());
                }
            }
            if let Some(leaf) = new {
                let mode = Mode::from(EntryMode::from(leaf.kind));
                self.index.dangerously_push_entry(Default::default(), leaf.id, Flags::empty(), mode, path.as_ref());
            }
        }
        self.index.sort_entries();
        self.index.remove_tree();
    }

    /// Reverts every edit that `scan` reports, and applies `differences` to both the index and the files.
    pub fn switch_tree(
        &mut self,
        repository: &Repository,
        scan: &StatusScan,
        differences: &[Difference],
    ) -> Result<()> {
        let clone_path = |entry_index: &usize| self.get_entry_path(*entry_index).to_owned();
        // An ancestor of a missing file may now be a symbolic link, so its path is never passed to `remove_path`.
        let missing: BTreeSet<_> = scan.missing.iter().map(clone_path).collect();
        let mut stale: BTreeSet<_> = scan.possibly_modified.iter().map(|(index, _)| clone_path(index)).collect();
        stale.extend(scan.populated_submodules.iter().map(clone_path));
        stale.extend(differences.iter().filter(|change| change.old.is_some()).map(|change| change.path.clone()));
        for path in stale.difference(&missing).chain(&scan.untracked) {
            remove_path(&join_path(&self.root, path))?;
        }
        let deleted = differences.iter().filter(|change| change.new.is_none()).map(|change| &change.path);
        for path in deleted.chain(&scan.untracked) {
            self.remove_empty_ancestors(path);
        }
        self.update_index(differences);
        stale.extend(missing.into_iter().chain(differences.iter().map(|change| change.path.clone())));
        // A changed `.gitattributes` can change the conversion of every file below its directory.
        let attribute_prefixes: Vec<_> =
            differences.iter().filter_map(|change| change.path.strip_suffix(b".gitattributes")).collect();
        let submodules = self.index.entries().iter().filter(|entry| entry.mode == Mode::COMMIT);
        let submodule_paths: BTreeSet<_> = submodules.map(|entry| entry.path(&self.index).to_owned()).collect();
        self.write_files(repository, |path| {
            stale.contains(path)
                || attribute_prefixes.iter().any(|prefix| path.starts_with(prefix)) && !submodule_paths.contains(path)
        })
    }

    /// Skips every ancestor at or below a symbolic link.
    pub fn remove_empty_ancestors(&self, path: &BString) {
        let ancestors = path.find_iter("/").map(|slash| join_path(&self.root, &path[..slash]));
        let directories: Vec<_> =
            ancestors.take_while(|path| fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())).collect();
        directories.iter().rev().find(|directory| fs::remove_dir(directory).is_err());
    }

    /// Writes the file of each index entry for whose path `should_write` returns `true`.
    pub fn write_files(&mut self, repository: &Repository, should_write: impl Fn(&BStr) -> bool) -> Result<()> {
        let repo = repository.with_workdir(&self.root)?;
        let mut options = repo.checkout_options(Source::IdMapping)?;
        options.destination_is_initially_empty = fs::read_dir(&self.root).with_path(&self.root)?.count() <= 1;
        options.overwrite_existing = !options.destination_is_initially_empty;
        // Several worktrees are written concurrently, and threads that write to one directory contend for its lock.
        options.thread_limit = Some(1);
        for (entry, path) in self.index.entries_mut_with_paths() {
            entry.flags.set(Flags::SKIP_WORKTREE, !should_write(path));
        }
        let (objects, should_interrupt) = (repo.objects.into_arc().with_path(&self.root)?, || false);
        let outcome = gix::worktree::state::checkout(
            &mut self.index,
            &self.root,
            objects,
            &Discard,
            &Discard,
            &should_interrupt,
            options,
        )?;
        self.index.entries_mut().iter_mut().for_each(|entry| entry.flags.remove(Flags::SKIP_WORKTREE));
        let paths: Vec<_> = outcome.collisions.into_iter().map(|collision| collision.path).collect();
        if paths.is_empty() { Ok(()) } else { Err(Error::PathCollision { paths }) }
    }

    /// Replaces the index file atomically.
    pub fn write_index(&mut self) -> Result<()> {
        // The run's lock excludes other writers, and an `index.lock` file would remain after SIGKILL.
        let (path, mut bytes) = (self.index.path().to_owned(), Vec::new());
        self.index.write_to(&mut bytes, Default::default())?;
        let temporary_path = path.with_extension("new");
        fs::write(&temporary_path, bytes).and_then(|()| fs::rename(&temporary_path, &path)).with_path(&path)?;
        self.racy_threshold = read_stat(&path).with_path(&path)?.mtime;
        Ok(())
    }
}
