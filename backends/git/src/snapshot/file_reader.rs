//! Converts changed files to tree entries, and caches each result until the metadata of the file changes.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use gix::index::entry::Stat;
use gix::index::entry::stat::Time;
use gix::objs::tree::EntryKind;

use crate::checkout_monitor::MAX_TIMESTAMP_GRANULARITY;
use crate::repository::TreeLeaf;
use crate::status_scan::{is_same_stat, read_stat};
use crate::{Repository, Result};

/// An untracked or filtered file larger than 32 MiB is hashed instead of copied.
pub const MAX_COPIED_FILE_BYTES: u64 = 32 << 20;

/// Computes blob ids, and also writes the blobs if it has a destination.
pub(super) struct BlobWriter {
    hash_kind: gix::hash::Kind,
    destination: Option<gix::Repository>,
}

impl BlobWriter {
    pub fn hashing(hash_kind: gix::hash::Kind) -> Self {
        Self { hash_kind, destination: None }
    }

    pub fn storing(destination: &Repository) -> Self {
        let repo = destination.to_thread_local();
        Self { hash_kind: repo.object_hash(), destination: Some(repo) }
    }

    pub fn write(&self, kind: EntryKind, bytes: &[u8]) -> Result<TreeLeaf> {
        let id = match &self.destination {
            Some(repo) => repo.write_blob(bytes)?.detach(),
            None => gix::objs::compute_hash(self.hash_kind, gix::objs::Kind::Blob, bytes)?,
        };
        Ok(TreeLeaf { kind, id })
    }
}

/// The entries of one path in the trees of a snapshot. Both are `None` if the file does not exist.
#[derive(Clone, Copy, Default)]
pub(super) struct FileRecord {
    pub leaf: Option<TreeLeaf>,
    /// `Some` if `leaf` is a symbolic link to a file that was not copied.
    pub digest: Option<TreeLeaf>,
}

impl From<TreeLeaf> for FileRecord {
    fn from(leaf: TreeLeaf) -> Self {
        Self { leaf: Some(leaf), digest: None }
    }
}

struct CachedRecord {
    stat: Stat,
    record: FileRecord,
    is_stored: bool,
}

#[derive(Default)]
pub(super) struct FileCache(HashMap<PathBuf, CachedRecord>);

impl FileCache {
    /// Calls `read` unless `file` is unchanged since an earlier call whose blobs `writer` need not write.
    pub fn get_or_read(
        &mut self,
        file: &Path,
        writer: &BlobWriter,
        read: impl FnOnce() -> Result<FileRecord>,
    ) -> Result<FileRecord> {
        let racy_threshold: Time = (SystemTime::now() - MAX_TIMESTAMP_GRANULARITY).try_into().unwrap_or_default();
        let Ok(stat) = read_stat(file) else { return Ok(FileRecord::default()) };
        let is_stored = writer.destination.is_some();
        if let Some(cached) = self.0.get(file)
            && is_same_stat(&cached.stat, &stat)
            && (cached.is_stored || !is_stored)
        {
            return Ok(cached.record);
        }
        let record = read()?;
        if stat.mtime.max(stat.ctime) < racy_threshold {
            self.0.insert(file.to_owned(), CachedRecord { stat, record, is_stored });
        }
        Ok(record)
    }
}

/// Records the bytes of `file` with no conversion. Anything but a regular file or a symbolic link counts as absent.
pub(super) fn read_verbatim(file: &Path, writer: &BlobWriter) -> Result<FileRecord> {
    let Ok(metadata) = fs::symlink_metadata(file) else { return Ok(FileRecord::default()) };
    let (kind, contents) = match metadata.file_type() {
        kind if kind.is_symlink() => {
            (EntryKind::Link, fs::read_link(file).map(|path| path.into_os_string().into_vec()))
        }
        kind if !kind.is_file() => return Ok(FileRecord::default()),
        _ if metadata.len() > MAX_COPIED_FILE_BYTES => return link_file(file, &metadata, writer),
        _ if metadata.mode() & 0o100 != 0 => (EntryKind::BlobExecutable, fs::read(file)),
        _ => (EntryKind::Blob, fs::read(file)),
    };
    match contents {
        Ok(bytes) => writer.write(kind, &bytes).map(FileRecord::from),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(FileRecord::default()),
        Err(_) => link_file(file, &metadata, writer),
    }
}

/// The digest of an unreadable file covers its size and its modification time.
fn link_file(file: &Path, metadata: &Metadata, writer: &BlobWriter) -> Result<FileRecord> {
    let digest = hash_file(file)
        .unwrap_or_else(|_| format!("unreadable {} {}.{}", metadata.len(), metadata.mtime(), metadata.mtime_nsec()));
    Ok(FileRecord {
        leaf: Some(writer.write(EntryKind::Link, file.as_os_str().as_bytes())?),
        digest: Some(writer.write(EntryKind::Blob, digest.as_bytes())?),
    })
}

fn hash_file(file: &Path) -> io::Result<String> {
    Ok(format!("blake3 {}", blake3::Hasher::new().update_reader(File::open(file)?)?.finalize()))
}
