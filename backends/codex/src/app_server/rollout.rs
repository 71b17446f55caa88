//! Reads the rollout file, in which Codex stores a thread. For a resumed thread, only this file shows refused calls.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use dw_ir::{Failure, Permissions};

use crate::protocol::RolloutRecord;
use crate::refused_calls::check_response_item;

pub(super) struct RolloutReader<'a> {
    file: BufReader<File>,
    /// The start of a line that Codex is still writing.
    partial_line: Vec<u8>,
    permissions: &'a Permissions,
}

impl<'a> RolloutReader<'a> {
    /// Skips the existing records.
    pub fn open(path: &Path, permissions: &'a Permissions) -> Result<Self, Failure> {
        let mut file = File::open(path).map_err(describe_read_error)?;
        file.seek(SeekFrom::End(0)).map_err(describe_read_error)?;
        Ok(Self { file: BufReader::new(file), partial_line: Vec::new(), permissions })
    }

    /// Checks the records that Codex appended since the previous call.
    pub fn check_new_records(&mut self) -> Result<(), Failure> {
        while self.file.read_until(b'\n', &mut self.partial_line).map_err(describe_read_error)? > 0
            && self.partial_line.ends_with(b"\n")
        {
            let record =
                serde_json::from_slice(&std::mem::take(&mut self.partial_line)).and_then(serde_json::from_value);
            if let Ok(RolloutRecord::ResponseItem(item)) = record {
                check_response_item(&item, self.permissions)?;
            }
        }
        Ok(())
    }
}

fn describe_read_error(error: io::Error) -> Failure {
    Failure::fatal(format!("cannot read the thread's rollout file: {error}"))
}
