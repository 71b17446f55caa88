//! The interface through which the compiler reads files, and the decoding that all implementations share.

mod file_system;
mod memory;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;

pub use file_system::FileSystem;
pub use memory::MemoryFiles;

const MAX_FILE_MEBIBYTES: u64 = 16;

/// What a path refers to, after following symbolic links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A pipe or a device, which may be readable only once.
    Stream,
}

/// A read-only tree of files.
pub trait SourceProvider: Sync {
    /// Opens a file or a stream at its first byte.
    fn open_file(&self, path: &Path) -> io::Result<Box<dyn Read + '_>>;

    /// Returns `None` if `path` does not exist or is inaccessible.
    fn get_file_type(&self, path: &Path) -> Option<FileType>;

    /// Returns the absolute form of an existing `path`, with no symbolic link, `.` or `..`.
    fn canonicalize_path(&self, path: &Path) -> io::Result<PathBuf>;

    /// Returns the UTF-8 names in `directory`, in any order. An unreadable directory is empty.
    fn list_directory(&self, directory: &Path) -> Vec<String>;

    /// Reads at most 16 MiB of UTF-8, or of UTF-16 with a byte order mark, and converts each line ending to LF.
    fn read_text(&self, path: &Path) -> Result<String, ReadError> {
        let max_bytes = MAX_FILE_MEBIBYTES << 20;
        let mut bytes = Vec::new();
        self.open_file(path)
            .and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes))
            .map_err(|source| ReadError::Io { path: path.to_owned(), source })?;
        if bytes.len() as u64 > max_bytes {
            return Err(ReadError::TooLarge { path: path.to_owned() });
        }
        let (text, encoding, is_malformed) = UTF_8.decode(&bytes);
        // UTF-32, and UTF-16 with no byte order mark, decode without an error to text that contains NULs.
        let is_invalid = |character| character == '\0' || is_malformed && character == char::REPLACEMENT_CHARACTER;
        if let Some(offset) = text.find(is_invalid) {
            let line = text[..offset].matches('\n').count() + 1;
            return Err(ReadError::InvalidEncoding { path: path.to_owned(), line, encoding: encoding.name() });
        }
        Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
    }
}

/// Why a file cannot be read as text.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The provider cannot open or read the file.
    #[error("cannot read {}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The provider's error.
        source: io::Error,
    },
    /// The file exceeds 16 MiB.
    #[error("cannot read {}: it is larger than the limit of {MAX_FILE_MEBIBYTES} MiB", path.display())]
    TooLarge {
        /// The file.
        path: PathBuf,
    },
    /// The file contains a NUL or a malformed byte sequence.
    #[error(
        "cannot read {}: line {line} is not {encoding} text; save the file with the UTF-8 encoding",
        path.display()
    )]
    InvalidEncoding {
        /// The file.
        path: PathBuf,
        /// The line of the first invalid character. Counts from 1.
        line: usize,
        /// The encoding that the byte order mark selects, or UTF-8.
        encoding: &'static str,
    },
}
