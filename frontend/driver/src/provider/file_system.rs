//! The provider that reads the operating system's files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{FileType, SourceProvider};

/// Reads from disk. A relative path starts at the process's current directory.
#[derive(Clone, Copy, Debug)]
pub struct FileSystem;

impl SourceProvider for FileSystem {
    fn open_file(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(File::open(path)?))
    }

    fn get_file_type(&self, path: &Path) -> Option<FileType> {
        Some(match path.metadata().ok()? {
            metadata if metadata.is_file() => FileType::File,
            metadata if metadata.is_dir() => FileType::Directory,
            _ => FileType::Stream,
        })
    }

    fn canonicalize_path(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn list_directory(&self, directory: &Path) -> Vec<String> {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }
}
