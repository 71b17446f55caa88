//! Replaces the blobs of files that have a `filter` attribute with their real contents, without running the filter.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use gix::bstr::{BStr, BString};
use gix::index::entry::Mode;
use gix::objs::tree::EntryKind;

use super::mirror::set_mtime;
use super::quoting::{quote_config_value, quote_for_shell};
use super::state::{GitConfig, ProvisionState};
use crate::content::{Content, ContentReader};
use crate::error::IoResultExt;
use crate::filter_formats::{LfsPointer, hash_file};
use crate::indexed_directory::IndexedDirectory;
use crate::paths::{join_path, remove_path, wait_for_clock_tick};
use crate::repository::TreeLeaf;
use crate::status_scan::{is_same_stat, read_stat};
use crate::{Repository, Result};

/// Git runs the filter on a file whose mtime is not in an earlier second than that of the index.
const MTIME_OFFSET: Duration = Duration::from_secs(2);

/// A file whose contents are not on disk keeps its blob, as with `GIT_LFS_SKIP_SMUDGE`.
pub(super) fn write_filtered_files(
    repository: &Repository,
    directory: &mut IndexedDirectory,
    source_root: &Path,
    staging_path: &Path,
) -> Result<()> {
    let placeholders = find_placeholders(repository, directory)?;
    if placeholders.is_empty() {
        return Ok(());
    }
    let source = Repository::open_checkout(source_root);
    let source_repo = source.as_ref().unwrap_or(repository).with_workdir(source_root)?;
    let git_dir = directory.get_git_dir().to_owned();
    link_git_crypt_keys(&source_repo, &git_dir)?;
    if placeholders.iter().any(|placeholder| placeholder.pointer.is_some()) {
        configure_lfs(&source_repo, &git_dir)?;
    }
    let source_index = source.and_then(|_| source_repo.open_index().ok());
    let mut source_reader =
        source_index.as_ref().map(|index| ContentReader::new(&source_repo, source_root, index)).transpose()?;
    let mtime = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(MTIME_OFFSET).as_secs() as i64;
    let (mut written_count, mut unavailable_paths) = (0, Vec::new());
    for Placeholder { entry_index, path, leaf, pointer } in &placeholders {
        let checkout_file = join_path(source_root, path);
        let content = match (pointer, source_index.as_ref().zip(source_reader.as_mut())) {
            (Some(pointer), _) => find_lfs_content(pointer, &source_repo, checkout_file),
            (None, Some((index, reader))) => {
                is_unmodified(index, reader, path.as_ref(), &checkout_file, *leaf).then_some(checkout_file)
            }
            (None, None) => None,
        };
        let Some(content) = content else {
            unavailable_paths.extend(pointer.is_some().then_some(path));
            continue;
        };
        let file = join_path(&directory.root, path);
        let mode = fs::metadata(&file).with_path(&file)?.permissions().mode();
        remove_path(staging_path)?;
        reflink_copy::reflink_or_copy(&content, staging_path).with_path(&content)?;
        if pointer.is_none() {
            ProvisionState::new(&git_dir)
                .write_content_digest(leaf.id, &hash_file(staging_path).with_path(staging_path)?)?;
        }
        fs::set_permissions(staging_path, Permissions::from_mode(mode))
            .and_then(|()| set_mtime(staging_path, mtime, 0))
            .and_then(|()| fs::rename(staging_path, &file))
            .with_path(&file)?;
        directory.index.entries_mut()[*entry_index].stat = read_stat(&file).with_path(&file)?;
        written_count += 1;
    }
    if !unavailable_paths.is_empty() {
        let paths = dw_ir::message_format::format_name_list(&unavailable_paths);
        tracing::warn!(
            "the worktree has only Git LFS pointers for {paths}; run `git lfs fetch` in {}",
            source_root.display()
        );
    }
    if written_count == 0 {
        return Ok(());
    }
    wait_for_clock_tick(&git_dir)?;
    store_index_stats(directory)
}

/// Copies the metadata of the in-memory index to the index file, whose entries differ if changes are staged.
fn store_index_stats(directory: &mut IndexedDirectory) -> Result<()> {
    let index = &directory.index;
    let stored_index = gix::index::File::at(index.path(), index.object_hash(), false, Default::default())?;
    let mut stored = IndexedDirectory::new(directory.root.clone(), stored_index, directory.racy_threshold);
    for (entry, path) in stored.index.entries_mut_with_paths() {
        let current = index.entry_by_path(path).filter(|current| (current.id, current.mode) == (entry.id, entry.mode));
        entry.stat = current.map_or(entry.stat, |current| current.stat);
    }
    stored.write_index()?;
    directory.racy_threshold = stored.racy_threshold;
    Ok(())
}

/// A filtered file whose bytes equal its blob.
struct Placeholder {
    entry_index: usize,
    path: BString,
    leaf: TreeLeaf,
    pointer: Option<LfsPointer>,
}

fn find_placeholders(repository: &Repository, directory: &IndexedDirectory) -> Result<Vec<Placeholder>> {
    let (repo, index) = (repository.with_workdir(&directory.root)?, &directory.index);
    let mut placeholders = Vec::new();
    let has_attributes = index.entries().iter().any(|entry| entry.path(index).ends_with(b".gitattributes"))
        || repo.common_dir().join("info/attributes").exists()
        || repo.config_snapshot().string("core.attributesFile").is_some();
    if !has_attributes {
        return Ok(placeholders);
    }
    let mut reader = ContentReader::new(&repo, &directory.root, index)?;
    for (entry_index, entry) in index.entries().iter().enumerate() {
        let (path, Some(leaf)) = (entry.path(index), directory.get_entry_leaf(entry_index)) else { continue };
        if !matches!(leaf.kind, EntryKind::Blob | EntryKind::BlobExecutable) || reader.find_filter_name(path)?.is_none()
        {
            continue;
        }
        let (file, blob_size) = (join_path(&directory.root, path), repo.find_header(leaf.id)?.size());
        // The canonical path differs if the file or one of its ancestors was replaced with a symbolic link.
        if fs::metadata(&file).is_ok_and(|metadata| metadata.len() == blob_size)
            && file.canonicalize().is_ok_and(|real_path| real_path == file)
            && let Ok(bytes) = fs::read(&file)
            && gix::objs::compute_hash(repo.object_hash(), gix::objs::Kind::Blob, &bytes)? == leaf.id
        {
            placeholders.push(Placeholder {
                entry_index,
                path: path.to_owned(),
                leaf,
                pointer: LfsPointer::parse(&bytes),
            });
        }
    }
    Ok(placeholders)
}

fn find_lfs_content(pointer: &LfsPointer, source_repo: &gix::Repository, checkout_file: PathBuf) -> Option<PathBuf> {
    let storage = source_repo.config_snapshot().string("lfs.storage").unwrap_or_else(|| "lfs".into());
    let object = join_path(source_repo.common_dir(), &storage).join(pointer.get_object_path());
    if fs::metadata(&object).is_ok_and(|metadata| metadata.len() == pointer.size) {
        return Some(object);
    }
    pointer.matches_file(&checkout_file).then_some(checkout_file)
}

/// Whether the checkout's `index` has the blob of `leaf` at `path`, and `file` has the contents that Git saw for it.
fn is_unmodified(
    index: &gix::index::File,
    reader: &mut ContentReader,
    path: &BStr,
    file: &Path,
    leaf: TreeLeaf,
) -> bool {
    let is_same_blob = |entry: &&gix::index::Entry| entry.id == leaf.id && entry.mode != Mode::SYMLINK;
    let Some(entry) = index.entry_by_path(path).filter(is_same_blob) else { return false };
    let (Ok(stat), Ok(index_stat)) = (read_stat(file), read_stat(index.path())) else { return false };
    is_same_stat(&entry.stat, &stat) && stat.mtime <= index_stat.mtime
        || matches!(reader.compare_file(path, Some(leaf), false), Ok(Content::Unchanged))
}

/// Git LFS writes to its storage directory even for `git status`, and a sandbox denies writes to the repository. This
/// configuration moves the storage to the temporary directory, and reads the repository's LFS objects as alternates.
fn configure_lfs(source_repo: &gix::Repository, git_dir: &Path) -> Result<()> {
    let is_installed =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|path| path.join("git-lfs").is_file());
    let (true, Ok(objects)) = (is_installed, source_repo.common_dir().join("objects").canonicalize()) else {
        return Ok(());
    };
    // Git parses the variable as a list of paths, each of which may be quoted like a configuration value.
    let alternates = quote_for_shell(&quote_config_value(&objects.to_string_lossy()));
    let command = format!(
        "GIT_ALTERNATE_OBJECT_DIRECTORIES={alternates} git -c lfs.storage=\"${{TMPDIR:-/tmp}}/codex-dw-lfs\" lfs filter-process"
    );
    ProvisionState::new(git_dir)
        .write_git_config(GitConfig::Lfs, &format!("[filter \"lfs\"]\n\tprocess = {}\n", quote_config_value(&command)))
}

/// git-crypt reads its keys from the Git directory of the worktree in which it runs.
fn link_git_crypt_keys(source_repo: &gix::Repository, git_dir: &Path) -> Result<()> {
    let link = git_dir.join("git-crypt");
    match source_repo.git_dir().join("git-crypt").canonicalize() {
        Ok(keys) if !link.is_symlink() && !link.exists() => symlink(keys, &link).with_path(&link),
        _ => Ok(()),
    }
}
