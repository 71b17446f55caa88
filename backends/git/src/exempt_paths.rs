//! The files and directories of a checkout whose changes are never reported.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::bstr::BString;

use crate::paths::is_at_or_below;

/// Paths relative to the root of a checkout. A directory exempts every path below it.
#[derive(Clone, Debug, Default)]
pub(crate) struct ExemptPaths(Vec<BString>);

impl ExemptPaths {
    /// `root` must be canonical. An element of `absolute_paths` need not exist, and is dropped unless it is below `root`.
    pub fn new(root: &Path, absolute_paths: &[PathBuf]) -> Self {
        let directories =
            absolute_paths.iter().filter(|path| path.is_dir()).filter_map(|path| path.canonicalize().ok());
        let paths = absolute_paths.iter().filter_map(|path| canonicalize_parent(path)).chain(directories);
        let relative_paths = paths.filter_map(|path| Some(path.strip_prefix(root).ok()?.as_os_str().as_bytes().into()));
        let mut relative_paths: Vec<BString> = relative_paths.filter(|path: &BString| !path.is_empty()).collect();
        relative_paths.sort_unstable();
        relative_paths.dedup();
        Self(relative_paths)
    }

    pub fn contains(&self, path: &[u8]) -> bool {
        self.0.iter().any(|exempt| is_at_or_below(path, exempt))
    }

    pub fn iter(&self) -> impl Iterator<Item = &BString> {
        self.0.iter()
    }

    /// The exempt paths below `directory`, relative to `directory`.
    pub fn descend(&self, directory: &[u8]) -> Self {
        Self(self.0.iter().filter_map(|path| strip_directory(path, directory)).map(BString::from).collect())
    }
}

/// `path` relative to `directory`, or `None` unless `path` is below `directory`.
pub(crate) fn strip_directory<'a>(path: &'a [u8], directory: &[u8]) -> Option<&'a [u8]> {
    path.strip_prefix(directory)?.strip_prefix(b"/")
}

/// Resolves the symbolic links in the longest existing proper prefix of `path`.
fn canonicalize_parent(path: &Path) -> Option<PathBuf> {
    path.ancestors().skip(1).find_map(|prefix| Some(prefix.canonicalize().ok()?.join(path.strip_prefix(prefix).ok()?)))
}
