//! Reads a file of a run's base commit, without a checkout.

use gix::bstr::{BString, ByteSlice};

use crate::{Result, Workspace};

/// The limit of Linux on the symbolic links in one path.
const MAX_SYMBOLIC_LINKS: usize = 40;

impl Workspace {
    /// The contents of the file `path` in the base, following symbolic links within the base.
    ///
    /// Returns `None` if `path` is absent, is not a file, or has a link that is cyclic or leaves the repository.
    pub fn read_base_file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let repo = self.repository().to_thread_local();
        let root = repo.find_tree(self.base().tree.0)?;
        let split_reversed = |path: &[u8]| path.rsplit_str("/").map(BString::from).collect::<Vec<_>>();
        let (mut remaining, mut resolved, mut link_count) = (split_reversed(path.as_bytes()), Vec::new(), 0);
        while let Some(name) = remaining.pop() {
            match name.as_slice() {
                b"" | b"." => continue,
                b".." if resolved.pop().is_some() => continue,
                b".." => return Ok(None),
                _ => resolved.push(name),
            }
            let Some(entry) = root.lookup_entry(resolved.iter().map(|name: &BString| name.as_slice()))? else {
                return Ok(None);
            };
            if entry.mode().is_link() {
                let target = entry.object()?.detach().data;
                link_count += 1;
                if target.starts_with(b"/") || link_count > MAX_SYMBOLIC_LINKS {
                    return Ok(None);
                }
                resolved.pop();
                remaining.extend(split_reversed(&target));
            } else if entry.mode().is_blob() && remaining.is_empty() {
                return Ok(Some(entry.object()?.detach().data));
            }
        }
        Ok(None)
    }
}
