//! The provider that holds its files in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use super::{FileType, SourceProvider};

/// Files keyed by absolute path. A directory exists if it contains a file, and there are no symbolic links.
#[derive(Clone, Debug, Default)]
pub struct MemoryFiles {
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl MemoryFiles {
    /// Adds or replaces the file at the absolute `path`.
    pub fn with_file(mut self, path: impl AsRef<Path>, contents: impl Into<Vec<u8>>) -> Self {
        self.files.insert(normalize_path(path.as_ref()), contents.into());
        self
    }
}

impl SourceProvider for MemoryFiles {
    fn open_file(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.files.get(&normalize_path(path)).ok_or(io::ErrorKind::NotFound)?.as_slice()))
    }

    fn get_file_type(&self, path: &Path) -> Option<FileType> {
        let path = normalize_path(path);
        let first_match = self.files.keys().find(|file| file.starts_with(&path))?;
        Some(if *first_match == path { FileType::File } else { FileType::Directory })
    }

    fn canonicalize_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.get_file_type(path).map(|_| normalize_path(path)).ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn list_directory(&self, directory: &Path) -> Vec<String> {
        let directory = normalize_path(directory);
        let names = self.files.keys().filter_map(|file| file.strip_prefix(&directory).ok()?.iter().next()?.to_str());
        names.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
    }
}

/// Removes `.` and `..` lexically.
fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = normalized.pop(),
            other => normalized.push(other),
        }
    }
    normalized
}
