//! Makes paths of a worktree equal to their sources, in parallel, and copies only the files that differ.
//!
//! No write follows a symbolic link in the worktree, and no copy shares an inode with its source.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use gix::bstr::{BStr, BString, ByteSlice};
use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, utimensat};

use super::relocation::{Relocation, is_relocatable, is_relocatable_bytecode};
use super::selection::Selection;
use crate::Result;
use crate::error::IoResultExt;
use crate::paths::{join_path, join_relative_path, remove_path};

/// A hash of the path of a copy, and of the inode and ctime of the copy and of its source. A process cannot set a ctime.
pub(super) type Fingerprint = [u8; 16];

#[derive(Default)]
pub(super) struct MirrorOutcome {
    /// One for each regular file.
    pub fingerprints: Vec<Fingerprint>,
    /// The paths that were written or removed. The contents of a created directory are omitted.
    pub changed_paths: BTreeSet<BString>,
}

impl MirrorOutcome {
    fn from_change(path: &BStr, is_changed: bool) -> Self {
        Self { fingerprints: Vec::new(), changed_paths: is_changed.then(|| path.to_owned()).into_iter().collect() }
    }

    fn merge(mut self, other: Self) -> Result<Self> {
        self.fingerprints.extend(other.fingerprints);
        self.changed_paths.extend(other.changed_paths);
        Ok(self)
    }
}

pub(super) struct Mirror<'a> {
    relocation: &'a Relocation,
    /// Never copied, because it contains the destination.
    worktrees_directory: &'a Path,
    previous_fingerprints: HashSet<Fingerprint>,
    /// Cleared by the first failure, since a failed attempt creates and removes a file.
    supports_reflink: AtomicBool,
}

impl<'a> Mirror<'a> {
    pub fn new(
        relocation: &'a Relocation,
        worktrees_directory: &'a Path,
        previous_fingerprints: HashSet<Fingerprint>,
    ) -> Self {
        Self { relocation, worktrees_directory, previous_fingerprints, supports_reflink: AtomicBool::new(true) }
    }

    pub fn copy_paths(&self, selection: &Selection) -> Result<MirrorOutcome> {
        let mut outermost_paths = Vec::new();
        for (path, source) in selection {
            let has_selected_ancestor =
                path.find_iter("/").any(|slash| selection.contains_key(path[..slash].as_bstr()));
            if !has_selected_ancestor && self.create_ancestors(path.as_ref())? {
                outermost_paths.push((path, source));
            }
        }
        let outcomes =
            outermost_paths.into_par_iter().map(|(path, source)| self.copy_path(path.as_ref(), source, selection));
        outcomes.try_reduce(MirrorOutcome::default, MirrorOutcome::merge)
    }

    /// Returns `false` if an ancestor is a file or a symbolic link.
    fn create_ancestors(&self, path: &BStr) -> Result<bool> {
        for ancestor in path.find_iter("/").map(|slash| join_path(self.relocation.worktree_root(), &path[..slash])) {
            match fs::symlink_metadata(&ancestor) {
                Ok(metadata) if metadata.is_dir() => {}
                Ok(_) => return Ok(false),
                Err(_) => fs::create_dir(&ancestor).with_path(&ancestor)?,
            }
        }
        Ok(true)
    }

    fn copy_path(&self, path: &BStr, source: &Path, selection: &Selection) -> Result<MirrorOutcome> {
        let destination = join_path(self.relocation.worktree_root(), path);
        let existing = fs::symlink_metadata(&destination).ok();
        let is_omitted = source == self.worktrees_directory || is_relocatable_bytecode(&destination);
        let copied = fs::symlink_metadata(source).with_path(source).and_then(|metadata| match metadata.file_type() {
            _ if is_omitted => Ok(None),
            kind if kind.is_dir() => {
                self.copy_directory(path, source, &metadata, existing.as_ref(), selection).map(Some)
            }
            kind if kind.is_symlink() => self.copy_symlink(path, source, &destination).map(Some),
            kind if kind.is_file() => self.copy_file(path, source, &metadata, existing.as_ref()).map(Some),
            _ => Ok(None),
        });
        match copied {
            Ok(Some(outcome)) => Ok(outcome),
            // The user's tools may remove a source file at any time.
            Err(error)
                if fs::symlink_metadata(source).err().is_none_or(|cause| cause.kind() != ErrorKind::NotFound) =>
            {
                Err(error)
            }
            _ => remove_path(&destination).map(|()| MirrorOutcome::from_change(path, existing.is_some())),
        }
    }

    fn copy_directory(
        &self,
        path: &BStr,
        source: &Path,
        metadata: &Metadata,
        existing: Option<&Metadata>,
        selection: &Selection,
    ) -> Result<MirrorOutcome> {
        let destination = join_path(self.relocation.worktree_root(), path);
        let existing = existing.filter(|existing| existing.is_dir());
        if existing.is_none() {
            remove_path(&destination)?;
            fs::create_dir(&destination).with_path(&destination)?;
        }
        let mode = metadata.mode() & 0o777 | 0o700;
        let is_changed = existing.is_none_or(|existing| existing.mode() & 0o777 != mode);
        if is_changed {
            fs::set_permissions(&destination, Permissions::from_mode(mode)).with_path(&destination)?;
        }
        let mut names = list_names(source).with_path(source)?;
        let prefix = BString::from([path.as_bytes(), b"/"].concat());
        let selected_names =
            selection.range(prefix.clone()..).map_while(|(child, _)| child.strip_prefix(prefix.as_bytes()));
        names
            .extend(selected_names.filter(|name| !name.contains(&b'/')).map(|name| OsStr::from_bytes(name).to_owned()));
        if existing.is_some() {
            // A name that has no source is removed by `copy_path`.
            names.append(&mut list_names(&destination).with_path(&destination)?);
        }
        let outcomes = names.into_par_iter().map(|name| {
            let child = join_relative_path(path, name.as_bytes());
            self.copy_path(child.as_ref(), selection.get(&child).unwrap_or(&source.join(name)), selection)
        });
        let mut outcome = outcomes.try_reduce(MirrorOutcome::default, MirrorOutcome::merge)?;
        if existing.is_none() {
            outcome.changed_paths.clear();
        }
        outcome.merge(MirrorOutcome::from_change(path, is_changed))
    }

    fn copy_symlink(&self, path: &BStr, source: &Path, destination: &Path) -> Result<MirrorOutcome> {
        let target = self.relocation.relocate_symlink(path, &fs::read_link(source).with_path(source)?);
        let is_changed = !fs::read_link(destination).is_ok_and(|existing| existing == target);
        if is_changed {
            remove_path(destination)?;
            symlink(target, destination).with_path(destination)?;
        }
        Ok(MirrorOutcome::from_change(path, is_changed))
    }

    fn copy_file(
        &self,
        path: &BStr,
        source: &Path,
        metadata: &Metadata,
        existing: Option<&Metadata>,
    ) -> Result<MirrorOutcome> {
        let destination = join_path(self.relocation.worktree_root(), path);
        let is_relocatable = is_relocatable(&destination, metadata.len());
        // The absolute path makes a relocatable file differ after the worktree has moved.
        let key = if is_relocatable { destination.as_os_str().as_bytes() } else { path };
        if let Some(existing) = existing {
            let fingerprint = compute_fingerprint(key, metadata, existing);
            if self.previous_fingerprints.contains(&fingerprint) {
                return Ok(MirrorOutcome { fingerprints: vec![fingerprint], ..MirrorOutcome::default() });
            }
            remove_path(&destination)?;
        }
        let relocated = match is_relocatable {
            true => self.relocation.relocate_text(&fs::read(source).with_path(source)?),
            false => None,
        };
        match relocated {
            Some(text) => fs::write(&destination, text)
                .and_then(|()| fs::set_permissions(&destination, metadata.permissions()))
                .with_path(&destination)?,
            None => self.clone_file(source, &destination).with_path(source)?,
        }
        let copy = set_mtime(&destination, metadata.mtime(), metadata.mtime_nsec())
            .and_then(|()| fs::symlink_metadata(&destination));
        let fingerprints = vec![compute_fingerprint(key, metadata, &copy.with_path(&destination)?)];
        Ok(MirrorOutcome { fingerprints, ..MirrorOutcome::from_change(path, true) })
    }

    fn clone_file(&self, source: &Path, destination: &Path) -> io::Result<()> {
        if !self.supports_reflink.load(Ordering::Relaxed) {
            return fs::copy(source, destination).map(drop);
        }
        if reflink_copy::reflink_or_copy(source, destination)?.is_some() {
            self.supports_reflink.store(false, Ordering::Relaxed);
        }
        Ok(())
    }
}

fn list_names(directory: &Path) -> io::Result<BTreeSet<OsString>> {
    fs::read_dir(directory)?.map(|child| Ok(child?.file_name())).collect()
}

fn compute_fingerprint(key: &[u8], source: &Metadata, copy: &Metadata) -> Fingerprint {
    let mut hasher = blake3::Hasher::new();
    for metadata in [source, copy] {
        let fields = [metadata.ino(), metadata.len(), metadata.ctime() as u64, metadata.ctime_nsec() as u64];
        hasher.update(fields.map(u64::to_le_bytes).as_flattened());
    }
    let mut fingerprint = Fingerprint::default();
    hasher.update(key).finalize_xof().fill(&mut fingerprint);
    fingerprint
}

pub(super) fn set_mtime(path: &Path, seconds: i64, nanoseconds: i64) -> io::Result<()> {
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        last_modification: Timespec { tv_sec: seconds, tv_nsec: nanoseconds as _ },
    };
    Ok(utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}
