//! File operations of the store. Prompts and answers can hold secrets, so only the owner can read what is created.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::error::{IoContext, StoreError};

pub(super) const BUFFER_BYTES: usize = 1 << 16;

pub(super) fn create_private_directory(path: &Path) -> Result<(), StoreError> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).with_path("create", path)
}

pub(super) fn private_file_options() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// Replaces a file atomically and returns its length. The file is not synced, because it can be derived from the journal.
pub(super) fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<u64, StoreError> {
    let temporary = path.with_added_extension("tmp");
    let written = private_file_options().write(true).create(true).truncate(true).open(&temporary).and_then(|file| {
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, file);
        write(&mut file)?;
        let length = file.into_inner()?.metadata()?.len();
        fs::rename(&temporary, path).map(|()| length)
    });
    if written.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    written.with_path("write", path)
}

pub(super) fn replace_json_file(path: &Path, value: &impl Serialize) -> Result<u64, StoreError> {
    replace_file(path, |file| {
        serde_json::to_writer_pretty(&mut *file, value)?;
        file.write_all(b"\n")
    })
}

pub(super) fn read_json_file<T: DeserializeOwned>(path: &Path) -> Result<T, StoreError> {
    serde_json::from_slice(&fs::read(path).with_path("read", path)?)
        .map_err(|source| StoreError::InvalidFile { path: path.to_owned(), source })
}

pub(super) fn remove_file_if_present(path: &Path) -> Result<(), StoreError> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_path("remove", path),
    }
}
