//! File system helpers for paths that Git stores as bytes.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gix::bstr::{BStr, BString, ByteSlice};

use crate::Result;
use crate::error::IoResultExt;
use crate::status_scan::read_stat;

/// Covers the 2 s timestamp resolution of the coarsest file system.
const MAX_CLOCK_POLLS: u32 = 2_000;
const CLOCK_POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Appends `relative_path`, which need not be UTF-8, to `root`.
pub(crate) fn join_path(root: &Path, relative_path: &[u8]) -> PathBuf {
    root.join(OsStr::from_bytes(relative_path))
}

/// Joins two relative paths with `/`. `parent` may be empty.
pub(crate) fn join_relative_path(parent: &[u8], child: &[u8]) -> BString {
    if parent.is_empty() { child.into() } else { [parent, b"/", child].concat().into() }
}

/// Whether the relative `path` is `ancestor` or is below it.
pub(crate) fn is_at_or_below(path: &[u8], ancestor: &[u8]) -> bool {
    path.strip_prefix(ancestor).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(b"/"))
}

/// Removes a file, a symbolic link or a directory tree, including read-only directories. Succeeds if `path` does not
/// exist.
pub(crate) fn remove_path(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(metadata) if metadata.is_dir() => match fs::remove_dir_all(path) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                make_tree_writable(path).and_then(|()| fs::remove_dir_all(path))
            }
            removed => removed,
        },
        _ => fs::remove_file(path),
    }
    .with_path(path)
}

/// Removes `root/path`, except the `preserved` paths and their ancestors. Returns the outermost paths that it removed.
///
/// Removes nothing if an ancestor of `path` is a symbolic link.
pub(crate) fn remove_except(root: &Path, path: &BStr, preserved: &BTreeSet<BString>) -> Result<Vec<BString>> {
    let is_directory =
        |path: &[u8]| fs::symlink_metadata(join_path(root, path)).is_ok_and(|metadata| metadata.is_dir());
    let (mut pending_paths, mut removed_paths) = (Vec::new(), Vec::new());
    if path.find_iter("/").all(|slash| is_directory(&path[..slash])) {
        pending_paths.push(path.to_owned());
    }
    while let Some(path) = pending_paths.pop() {
        let (file, prefix) = (join_path(root, &path), join_relative_path(&path, b""));
        if preserved.contains(&path)
            || fs::symlink_metadata(&file).is_err_and(|error| error.kind() == ErrorKind::NotFound)
        {
            continue;
        }
        if preserved.range(prefix.clone()..).next().is_some_and(|next| next.starts_with(&prefix)) && is_directory(&path)
        {
            for child in make_directory_writable(&file).and_then(|()| fs::read_dir(&file)).with_path(&file)? {
                pending_paths.push(join_relative_path(&path, child.with_path(&file)?.file_name().as_bytes()));
            }
        } else {
            file.parent().map_or(Ok(()), make_directory_writable).with_path(&file)?;
            remove_path(&file)?;
            removed_paths.push(path);
        }
    }
    Ok(removed_paths)
}

fn make_directory_writable(directory: &Path) -> io::Result<()> {
    match fs::symlink_metadata(directory)?.permissions().mode() {
        mode if mode & 0o700 == 0o700 => Ok(()),
        mode => fs::set_permissions(directory, Permissions::from_mode(mode | 0o700)),
    }
}

/// Follows no symbolic link.
fn make_tree_writable(root: &Path) -> io::Result<()> {
    let mut pending_directories = vec![root.to_owned()];
    while let Some(directory) = pending_directories.pop() {
        make_directory_writable(&directory)?;
        for child in fs::read_dir(&directory)? {
            let child = child?;
            pending_directories.extend(child.file_type()?.is_dir().then(|| child.path()));
        }
    }
    Ok(())
}

/// Returns once a file that is written in `directory` gets a later timestamp than every file that was written before.
pub(crate) fn wait_for_clock_tick(directory: &Path) -> Result<()> {
    let path = directory.join("codex-dw-clock");
    let read_clock = || fs::write(&path, "0").and_then(|()| read_stat(&path)).map(|stat| stat.ctime).with_path(&path);
    let start = read_clock()?;
    for _ in 0..MAX_CLOCK_POLLS {
        if read_clock()? > start {
            break;
        }
        std::thread::sleep(CLOCK_POLL_INTERVAL);
    }
    remove_path(&path)
}
