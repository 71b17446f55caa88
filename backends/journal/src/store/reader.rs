//! Reads a journal that may be growing, or whose last line a crash left incomplete.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use serde_json::Value;

use crate::event::{JOURNAL_VERSION, Record};
use crate::state::run::RunState;
use crate::store::error::{IoContext, StoreError};
use crate::store::files::BUFFER_BYTES;

/// A cursor over a journal's complete lines. After a read returns `None`, a later read returns what was appended since.
pub struct JournalReader {
    path: PathBuf,
    file: BufReader<File>,
    /// The byte offset of the end of the last complete line.
    offset: u64,
    line_number: usize,
}

impl JournalReader {
    pub(super) fn open_file(path: PathBuf) -> Result<Self, StoreError> {
        let file = BufReader::with_capacity(BUFFER_BYTES, File::open(&path).with_path("read", &path)?);
        Ok(Self { path, file, offset: 0, line_number: 0 })
    }

    /// Reads the next complete line, without its line feed.
    pub fn read_line(&mut self) -> Result<Option<Vec<u8>>, StoreError> {
        let mut line = Vec::new();
        self.file.read_until(b'\n', &mut line).with_path("read", &self.path)?;
        if line.pop() != Some(b'\n') {
            return self.seek_to_offset().map(|()| None);
        }
        self.offset += line.len() as u64 + 1;
        self.line_number += 1;
        Ok(Some(line))
    }

    /// Reads the next complete record.
    pub fn read_record(&mut self) -> Result<Option<Record>, StoreError> {
        let line_start = self.offset;
        let Some(line) = self.read_line()? else { return Ok(None) };
        match serde_json::from_slice(&line) {
            Ok(record) => Ok(Some(record)),
            // A power loss can leave a last line that has its line feed but is not valid JSON.
            Err(error) if !error.is_data() && self.file.fill_buf().with_path("read", &self.path)?.is_empty() => {
                (self.offset, self.line_number) = (line_start, self.line_number - 1);
                self.seek_to_offset().map(|()| None)
            }
            Err(source) => Err(StoreError::InvalidRecord { path: self.path.clone(), line: self.line_number, source }),
        }
    }

    /// Reads the first record and returns the state that it creates, or `None` for a run of the TypeScript `codex-dw`.
    pub fn read_initial_state(&mut self) -> Result<Option<RunState>, StoreError> {
        let line = self.read_line()?.unwrap_or_default();
        let missing_first_record = || StoreError::MissingFirstRecord(self.path.clone());
        let first: Value = serde_json::from_slice(&line).map_err(|_| missing_first_record())?;
        match first["data"]["journalVersion"].as_u64() {
            None if first["type"] == "run.created" => Ok(None),
            Some(version) if version > JOURNAL_VERSION.into() => {
                Err(StoreError::UnsupportedVersion { path: self.path.clone(), version })
            }
            _ => {
                let record = serde_json::from_slice(&line).ok();
                record.as_ref().and_then(RunState::from_first_record).map(Some).ok_or_else(missing_first_record)
            }
        }
    }

    /// Applies every unread complete record to `state`.
    pub fn apply_new_records(&mut self, state: &mut RunState) -> Result<(), StoreError> {
        while let Some(record) = self.read_record()? {
            state.apply_record(&record);
        }
        Ok(())
    }

    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    fn seek_to_offset(&mut self) -> Result<(), StoreError> {
        self.file.seek(SeekFrom::Start(self.offset)).map(drop).with_path("read", &self.path)
    }
}
