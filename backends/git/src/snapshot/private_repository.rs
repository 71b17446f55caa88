//! Creates the bare repository that stores the objects of snapshots and borrows the user's objects as alternates.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;
use gix::config::Source;

use crate::error::IoResultExt;
use crate::paths::remove_path;
use crate::{Repository, Result};

/// The sections of the user's repository configuration that affect the output of read-only Git commands.
///
/// `filter` is omitted, because a filter such as Git LFS writes to the Git directory, which a sandbox denies.
const COPIED_SECTIONS: [&str; 14] = [
    "alias",
    "blame",
    "branch",
    "core",
    "diff",
    "format",
    "grep",
    "i18n",
    "log",
    "mailmap",
    "remote",
    "status",
    "submodule",
    "user",
];

/// The keys of [`COPIED_SECTIONS`] that describe the layout of the user's repository or that start a daemon.
const OMITTED_KEYS: [&str; 11] = [
    "bare",
    "fsmonitor",
    "hookspath",
    "partialclonefilter",
    "promisor",
    "repositoryformatversion",
    "sharedrepository",
    "sparsecheckout",
    "sparsecheckoutcone",
    "splitindex",
    "worktree",
];

/// The files of the user's Git directory that affect the output of read-only Git commands.
const COPIED_FILES: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];

/// Creates the repository at `git_dir`, or updates its copy of the configuration of `source`.
pub(super) fn initialize_repository(git_dir: &Path, source: Option<&Repository>) -> Result<()> {
    for directory in ["objects/info", "refs", "info"].map(|name| git_dir.join(name)) {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&directory).with_path(&directory)?;
    }
    let object_format = source.map_or(gix::hash::Kind::Sha1, Repository::hash_kind);
    let mut config = format!(
        "[core]\nrepositoryFormatVersion = 1\nbare = true\n[extensions]\nobjectFormat = {object_format}\n\
         [gc]\nauto = 0\n[maintenance]\nauto = false\n"
    )
    .into_bytes();
    if let Some(source) = source {
        config.extend(serialize_copied_configuration(source));
        let common_dir = source.common_dir()?;
        add_alternates(git_dir, &BTreeSet::from([common_dir.join("objects")]))?;
        COPIED_FILES.iter().try_for_each(|name| mirror_file(&common_dir.join(name), &git_dir.join(name)))?;
    }
    replace_file(&git_dir.join("config"), &config)?;
    replace_file(&git_dir.join("HEAD"), b"ref: refs/codex-dw/unborn\n")
}

/// Keeps the existing alternates that still exist, since earlier snapshots may need their objects.
pub(super) fn add_alternates(git_dir: &Path, object_directories: &BTreeSet<PathBuf>) -> Result<()> {
    let path = git_dir.join("objects/info/alternates");
    let existing = fs::read(&path).unwrap_or_default();
    let mut lines: BTreeSet<_> =
        existing.lines().filter(|line| Path::new(std::ffi::OsStr::from_bytes(line)).is_dir()).collect();
    lines.extend(object_directories.iter().map(|directory| directory.as_os_str().as_bytes()));
    replace_file(&path, &lines.iter().flat_map(|line| [line, b"\n".as_slice()]).collect::<Vec<_>>().concat())
}

fn serialize_copied_configuration(source: &Repository) -> Vec<u8> {
    let (repo, mut text) = (source.to_thread_local(), Vec::new());
    let config = repo.config_snapshot();
    for section in config.sections().filter(|section| matches!(section.meta().source, Source::Local | Source::Worktree))
    {
        let header = section.header();
        if !COPIED_SECTIONS.iter().any(|name| header.name().eq_ignore_ascii_case(name.as_bytes())) {
            continue;
        }
        text.extend_from_slice(&header.to_bstring());
        let keys: BTreeSet<_> = section.value_names().map(|key| key.to_ascii_lowercase()).collect();
        for key in keys.iter().filter(|key| !OMITTED_KEYS.contains(&key.as_str())) {
            // A key with no `=` is the boolean `true`.
            let is_implicit = section.value_implicit(key).is_some_and(|value| value.is_none());
            for value in if is_implicit { vec!["true".into()] } else { section.values(key) } {
                let escaped = value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
                text.extend([b"\n", key.as_bytes(), b" = \"", &escaped, b"\""].concat());
            }
        }
        text.push(b'\n');
    }
    text
}

/// Copies `source` to `destination`, or removes `destination` if `source` cannot be read.
pub(super) fn mirror_file(source: &Path, destination: &Path) -> Result<()> {
    fs::read(source).map_or_else(|_| remove_path(destination), |contents| replace_file(destination, &contents))
}

/// Replaces `path` atomically, unless it already has `contents`.
pub(super) fn replace_file(path: &Path, contents: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|existing| existing == contents) {
        return Ok(());
    }
    // Git ignores a `.lock` file below `refs/`. The process id separates a run from a concurrent `plan --resume`.
    let temporary_path = path.with_added_extension(format!("{}.lock", std::process::id()));
    fs::write(&temporary_path, contents).and_then(|()| fs::rename(&temporary_path, path)).with_path(path)
}
