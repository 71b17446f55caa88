//! Converts the files of a checkout to blobs as `git add` does, except that no filter driver runs.

use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use gix::bstr::BStr;
use gix::filter::plumbing::pipeline::convert::ToGitOutcome;
use gix::index::State;
use gix::objs::tree::EntryKind;
use gix::worktree::stack::state::attributes::Source;

use crate::error::{IoResultExt, format_error_chain};
use crate::filter_formats::{GIT_CRYPT_HEADER_BYTES, LfsPointer, MAX_LFS_POINTER_BYTES, matches_git_crypt_blob};
use crate::paths::join_path;
use crate::repository::TreeLeaf;
use crate::{Result, UncommittableReason};

/// How a file compares with its index entry.
pub(crate) enum Content {
    Unchanged,
    /// The new entry, and the contents of its blob.
    Changed(TreeLeaf, Vec<u8>),
    /// The blob cannot be computed, so the file may or may not have changed.
    Unconvertible(UncommittableReason),
}

pub(crate) struct ContentReader<'a> {
    repo: &'a gix::Repository,
    root: &'a Path,
    index: &'a State,
    has_symlinks: bool,
    has_executable_bit: bool,
    attributes: gix::AttributeStack<'a>,
    pipeline: gix::filter::Pipeline<'a>,
}

impl<'a> ContentReader<'a> {
    pub fn new(repo: &'a gix::Repository, root: &'a Path, index: &'a State) -> Result<Self> {
        let attributes = repo.attributes_only(index, Source::WorktreeThenIdMapping)?;
        let pipeline = gix::filter::Pipeline::new(repo, (*attributes).clone())?;
        let capabilities = repo.filesystem_options()?;
        let (has_symlinks, has_executable_bit) = (capabilities.symlink, capabilities.executable_bit);
        Ok(Self { repo, root, index, has_symlinks, has_executable_bit, attributes, pipeline })
    }

    /// Compares the file at `path` with `old`, which is `None` for an untracked file.
    ///
    /// `has_matching_stat` means that the file is read only because its timestamp is racy. Such a file is unchanged if
    /// its bytes equal the blob, even if its attributes would now convert its line endings.
    pub fn compare_file(&mut self, path: &BStr, old: Option<TreeLeaf>, has_matching_stat: bool) -> Result<Content> {
        let file = join_path(self.root, path);
        let metadata = fs::symlink_metadata(&file).with_path(&file)?;
        let kind = self.detect_entry_kind(&metadata, old.map(|old| old.kind));
        let filter_name = if kind == EntryKind::Link { None } else { self.find_filter_name(path)? };
        if let Some((filter_name, old)) = filter_name.as_ref().zip(old)
            && old.kind == kind
            && self.matches_filtered_blob(&file, metadata.len(), filter_name, old.id)
        {
            return Ok(Content::Unchanged);
        }
        let needs_filter = filter_name.is_some();
        // A filtered file can be very large. It is read only if it has the size of its blob, as an LFS pointer does.
        let get_blob_size = || old.and_then(|old| self.repo.find_header(old.id).ok()).map(|header| header.size());
        if needs_filter && get_blob_size() != Some(metadata.len()) {
            return Ok(Content::Unconvertible(UncommittableReason::Filter));
        }
        let mut bytes = match metadata.is_symlink() {
            true => fs::read_link(&file).with_path(&file)?.into_os_string().into_vec(),
            false => fs::read(&file).with_path(&file)?,
        };
        if kind != EntryKind::Link {
            if has_matching_stat && Some(self.hash_blob(kind, &bytes)?) == old {
                return Ok(Content::Unchanged);
            }
            match if needs_filter { Err(UncommittableReason::Filter) } else { self.convert_to_git(path, &bytes) } {
                Ok(converted) => bytes = converted.unwrap_or(bytes),
                // Checking out an unconvertible file writes the blob unchanged.
                Err(_) if Some(self.hash_blob(kind, &bytes)?) == old => return Ok(Content::Unchanged),
                Err(reason) => return Ok(Content::Unconvertible(reason)),
            }
        }
        let leaf = self.hash_blob(kind, &bytes)?;
        Ok(if Some(leaf) == old { Content::Unchanged } else { Content::Changed(leaf, bytes) })
    }

    /// Applies the line-ending and encoding settings. Returns `None` if they do not change `bytes`.
    fn convert_to_git(
        &mut self,
        path: &BStr,
        bytes: &[u8],
    ) -> std::result::Result<Option<Vec<u8>>, UncommittableReason> {
        let outcome = self.pipeline.convert_to_git(bytes, &join_path(Path::new(""), path), self.index);
        match outcome.map_err(|error| UncommittableReason::Conversion(format_error_chain(&error)))? {
            ToGitOutcome::Unchanged(_) => Ok(None),
            mut outcome => {
                let mut converted = Vec::new();
                outcome
                    .read_to_end(&mut converted)
                    .map_err(|error| UncommittableReason::Conversion(error.to_string()))?;
                Ok(Some(converted))
            }
        }
    }

    /// Keeps the `old` kind if the file system does not support symbolic links or the executable bit.
    fn detect_entry_kind(&self, metadata: &fs::Metadata, old: Option<EntryKind>) -> EntryKind {
        match old {
            _ if metadata.is_symlink() => EntryKind::Link,
            Some(EntryKind::Link) if !self.has_symlinks => EntryKind::Link,
            Some(EntryKind::BlobExecutable) if !self.has_executable_bit => EntryKind::BlobExecutable,
            _ if self.has_executable_bit && metadata.mode() & 0o100 != 0 => EntryKind::BlobExecutable,
            _ => EntryKind::Blob,
        }
    }

    /// Whether the filter `filter_name` is known to convert `file`, which has `size` bytes, to the blob `id`.
    fn matches_filtered_blob(&self, file: &Path, size: u64, filter_name: &str, id: gix::ObjectId) -> bool {
        let is_comparable = |blob_size| blob_size < MAX_LFS_POINTER_BYTES || blob_size == size + GIT_CRYPT_HEADER_BYTES;
        self.repo.find_header(id).is_ok_and(|header| is_comparable(header.size()))
            && self.repo.find_blob(id).is_ok_and(|blob| match LfsPointer::parse(&blob.data) {
                Some(pointer) => pointer.matches_file(file),
                None => matches_git_crypt_blob(&blob.data, file, filter_name, self.repo.git_dir()),
            })
    }

    /// The value of the `filter` attribute of `path`.
    pub fn find_filter_name(&mut self, path: &BStr) -> Result<Option<String>> {
        let mut matches = self.attributes.selected_attribute_matches(["filter"]);
        self.attributes.at_entry(path, None)?.matching_attributes(&mut matches);
        Ok(matches.iter_selected().find_map(|attribute| attribute.assignment.state.as_bstr().map(ToString::to_string)))
    }

    fn hash_blob(&self, kind: EntryKind, bytes: &[u8]) -> Result<TreeLeaf> {
        Ok(TreeLeaf { kind, id: gix::objs::compute_hash(self.repo.object_hash(), gix::objs::Kind::Blob, bytes)? })
    }
}
