//! Detects a change to the untracked files of a worktree, including the ignored ones, without reading them.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;

use crate::paths::join_path;
use crate::{Checkout, Result};

impl Checkout {
    /// Hashes the path and metadata of everything in the worktree that `HEAD` does not have. The hash is comparable only
    /// within one process. Follows no symbolic link, and skips what cannot be read.
    pub fn hash_untracked_metadata(&mut self) -> Result<u64> {
        let scan = self.scan_changes()?;
        let mut pending: Vec<_> = scan.untracked_roots.iter().map(|path| join_path(self.path(), path)).collect();
        let mut sum = 0_u64;
        while let Some(path) = pending.pop() {
            let Ok(metadata) = fs::symlink_metadata(&path) else { continue };
            if metadata.is_dir() {
                pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|child| child.path()));
            }
            let mut hasher = DefaultHasher::new();
            (path, metadata.ctime(), metadata.ctime_nsec(), metadata.len(), metadata.ino()).hash(&mut hasher);
            // A sum does not depend on the order of a directory's listing.
            sum = sum.wrapping_add(hasher.finish());
        }
        Ok(sum)
    }
}
