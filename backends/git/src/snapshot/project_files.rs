//! Finds the instructions and the configuration that Codex reads from a project, and writes out the ignored ones.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

use gix::bstr::BString;
use gix::objs::tree::EntryKind;

use super::scanner::is_valid_path;
use super::trees::list_leaves;
use super::{Snapshot, SnapshotError, SnapshotStore};
use crate::Result;
use crate::error::IoResultExt;
use crate::exempt_paths::ExemptPaths;
use crate::paths::{join_path, remove_path};

const INSTRUCTION_FILE_NAMES: [&str; 2] = ["AGENTS.md", "AGENTS.override.md"];
const CONFIGURATION_DIRECTORY_NAMES: [&str; 2] = [".codex", ".agents"];

/// A `.codex` directory with one of these children is a `CODEX_HOME`, not the configuration of a project.
const CODEX_HOME_CHILDREN: [&str; 3] = ["auth.json", ".credentials.json", "sessions"];

/// The message of [`SnapshotError::TooManyCodexFiles`] states this value.
const MAX_CODEX_FILES: usize = 200_000;

/// Whether the root-relative `path` is an `AGENTS.md` or `AGENTS.override.md`, or is below a `.codex` or `.agents`.
pub fn is_codex_path(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| INSTRUCTION_FILE_NAMES.contains(&name))
        || path.split('/').any(|name| CONFIGURATION_DIRECTORY_NAMES.contains(&name))
}

/// The directories that may contain Codex credentials and sessions, from which nothing is copied.
pub(super) fn list_codex_homes(root: &Path, working_directory: &Path) -> Vec<PathBuf> {
    let configured = env::var_os("CODEX_HOME").and_then(|path| std::path::absolute(path).ok());
    let default = env::home_dir().map(|home| home.join(".codex"));
    let detected = list_project_directories(root, working_directory)
        .map(|directory| directory.join(".codex"))
        .filter(|directory| is_codex_home(directory));
    configured.into_iter().chain(default).chain(detected).collect()
}

fn is_codex_home(directory: &Path) -> bool {
    directory.ends_with(".codex") && CODEX_HOME_CHILDREN.iter().any(|name| directory.join(name).exists())
}

fn list_project_directories<'a>(root: &'a Path, working_directory: &'a Path) -> impl Iterator<Item = &'a Path> {
    working_directory.ancestors().take_while(move |directory| directory.starts_with(root))
}

/// The root-relative path and the canonical path of each Codex file in the directories from `root` to
/// `working_directory`, whether or not Git ignores it.
///
/// Follows symbolic links, since a relative link to a file outside `root` would not resolve in a worktree.
pub(super) fn find_codex_files(
    root: &Path,
    working_directory: &Path,
    exempt_paths: &ExemptPaths,
) -> Result<Vec<(BString, PathBuf)>> {
    let mut pending = Vec::new();
    for directory in list_project_directories(root, working_directory) {
        let names = INSTRUCTION_FILE_NAMES.iter().chain(&CONFIGURATION_DIRECTORY_NAMES);
        pending.extend(names.map(|name| (directory.join(name), vec![directory.to_owned()])));
    }
    let to_relative_path = |path: &Path| BString::from(path.strip_prefix(root).unwrap_or(path).as_os_str().as_bytes());
    let mut files = Vec::new();
    while let Some((path, mut visited_directories)) = pending.pop() {
        let (relative_path, Ok(target)) = (to_relative_path(&path), path.canonicalize()) else { continue };
        if exempt_paths.contains(&relative_path)
            || exempt_paths.contains(&to_relative_path(&target))
            || !is_valid_path(relative_path.as_ref())
        {
            continue;
        }
        if target.is_file() {
            if files.len() == MAX_CODEX_FILES {
                return Err(SnapshotError::TooManyCodexFiles { example: path }.into());
            }
            files.push((relative_path, target));
        } else if !is_codex_home(&target) && !visited_directories.iter().any(|visited| visited.starts_with(&target)) {
            let children = fs::read_dir(&target).into_iter().flatten().flatten();
            visited_directories.push(target);
            pending.extend(children.map(|child| (path.join(child.file_name()), visited_directories.clone())));
        }
    }
    Ok(files)
}

impl SnapshotStore {
    /// Returns a directory that contains only the ignored Codex files of `snapshot`, at their root-relative paths.
    pub fn write_project_files(&self, snapshot: &Snapshot) -> Result<PathBuf> {
        let name = snapshot.project_tree.map_or("empty".to_owned(), String::from);
        let destination = self.directory().join("project").join(name);
        let repository = self.open_private_repository()?;
        let _guard = self.lock_directory();
        if destination.is_dir() {
            return Ok(destination);
        }
        let (repo, staging_directory) = (repository.to_thread_local(), destination.with_extension("new"));
        remove_path(&staging_directory)?;
        fs::create_dir_all(&staging_directory).with_path(&staging_directory)?;
        for (path, leaf) in list_leaves(&repository, snapshot.project_tree)? {
            let (file, blob) = (join_path(&staging_directory, &path), repo.find_blob(leaf.id)?);
            file.parent().map_or(Ok(()), fs::create_dir_all).with_path(&file)?;
            let written = match leaf.kind {
                EntryKind::Link => symlink(join_path(Path::new(""), &blob.data), &file),
                EntryKind::BlobExecutable => fs::write(&file, &blob.data)
                    .and_then(|()| fs::set_permissions(&file, fs::Permissions::from_mode(0o755))),
                _ => fs::write(&file, &blob.data),
            };
            written.with_path(&file)?;
        }
        fs::rename(&staging_directory, &destination).with_path(&destination)?;
        Ok(destination)
    }
}
