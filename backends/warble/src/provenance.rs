//! Records, for each thread, the step that started it and the turns that ran under that step's tool allowlist.
//!
//! A record is replaced atomically, and is trusted only if no other user has access to it.

use std::fs::{self, DirBuilder, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use dw_ir::Failure;
use faster_hex::hex_string;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::DedicatedHome;

const DIRECTORY_NAME: &str = "warble-session-provenance";

/// Reads and writes the records of the threads of one step.
#[derive(Clone)]
pub struct Provenance {
    directory: PathBuf,
    binding: String,
}

#[derive(Serialize, Deserialize)]
struct Record {
    binding: String,
    turns: Vec<String>,
}

impl Provenance {
    /// `binding` is the hash that identifies the step. Fails if the record directory is accessible to other users.
    pub fn open(home: &DedicatedHome, binding: String) -> Result<Self, Failure> {
        let directory = home.path().join(DIRECTORY_NAME);
        let creation = match DirBuilder::new().mode(0o700).create(&directory) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => check_private(&directory, Metadata::is_dir),
            creation => creation,
        };
        creation
            .map_err(|error| Failure::fatal(format!("cannot store provenance in {}: {error}", directory.display())))?;
        Ok(Self { directory, binding })
    }

    pub(crate) fn create_record(&self, thread: &str) -> Result<(), Failure> {
        self.with_record_path(thread, |path| {
            Ok(self.write_temporary_record(Vec::new())?.persist_noclobber(path).map(drop)?)
        })
    }

    /// Creates the record if it is missing: the thread of a dispatch has no record before its first turn.
    pub(crate) fn add_turn(&self, thread: &str, turn: &str) -> Result<(), Failure> {
        self.with_record_path(thread, |path| {
            let mut turns = if path.try_exists()? { self.read_record(path)? } else { Vec::new() };
            turns.push(turn.to_owned());
            Ok(self.write_temporary_record(turns)?.persist(path).map(drop)?)
        })
    }

    /// Fails unless `thread` was started with the same binding: the same step, tools and project.
    pub(crate) fn list_turns(&self, thread: &str) -> Result<Vec<String>, Failure> {
        self.with_record_path(thread, |path| self.read_record(path))
    }

    fn read_record(&self, path: &Path) -> io::Result<Vec<String>> {
        check_private(path, Metadata::is_file)?;
        let record: Record = serde_json::from_slice(&fs::read(path)?)?;
        if record.binding != self.binding {
            return Err(io::Error::other("it was started with another step, model, server, grant or project"));
        }
        Ok(record.turns)
    }

    /// The file has mode 0600. The caller renames it, so a reader never sees a partial record.
    fn write_temporary_record(&self, turns: Vec<String>) -> io::Result<NamedTempFile> {
        let mut file = NamedTempFile::new_in(&self.directory)?;
        file.write_all(&serde_json::to_vec(&Record { binding: self.binding.clone(), turns })?)?;
        Ok(file)
    }

    fn with_record_path<T>(&self, thread: &str, operation: impl FnOnce(&Path) -> io::Result<T>) -> Result<T, Failure> {
        operation(&self.directory.join(hex_string(&Sha256::digest(thread)) + ".json")).map_err(|error| {
            let cause =
                if error.kind() == ErrorKind::NotFound { "there is no record".to_owned() } else { error.to_string() };
            Failure::fatal(format!("the provenance of thread {thread} cannot be trusted: {cause}"))
        })
    }
}

fn check_private(path: &Path, has_expected_type: fn(&Metadata) -> bool) -> io::Result<()> {
    let metadata = path.symlink_metadata()?;
    if has_expected_type(&metadata) && metadata.permissions().mode() & 0o077 == 0 {
        Ok(())
    } else {
        Err(io::Error::other("it is a link, or other users have access to it"))
    }
}
