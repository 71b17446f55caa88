//! Stores what was provisioned in the Git directory of a worktree, where a sandboxed process cannot change it.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};

use super::ProvisionSource;
use super::mirror::Fingerprint;
use super::quoting::{escape_glob, quote_config_value};
use crate::error::IoResultExt;
use crate::paths::{remove_path, wait_for_clock_tick};
use crate::{Repository, Result};

const PYTHON_HOOK: &str = include_str!("sitecustomize.py");

/// A configuration file for the `git` processes in a worktree. The runner's own processes do not read it.
#[derive(Clone, Copy)]
pub(super) enum GitConfig {
    /// Ignores the provisioned paths.
    Excludes,
    /// Lets Git LFS run although the repository is read-only.
    Lfs,
}

impl GitConfig {
    fn get_file_name(self) -> &'static str {
        match self {
            Self::Excludes => "excludes.gitconfig",
            Self::Lfs => "lfs.gitconfig",
        }
    }
}

pub(crate) struct ProvisionState {
    git_dir: PathBuf,
}

impl ProvisionState {
    pub fn new(git_dir: &Path) -> Self {
        Self { git_dir: git_dir.to_owned() }
    }

    pub(super) fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.git_dir.join("codex-dw-provision").join(name)
    }

    /// Replaces the file `name` atomically.
    fn write_file(&self, name: &str, contents: &[u8]) -> Result<()> {
        let path = self.get_path(name);
        let temporary_path = path.with_extension("new");
        path.parent().map_or(Ok(()), fs::create_dir_all).with_path(&path)?;
        fs::write(&temporary_path, contents).and_then(|()| fs::rename(&temporary_path, &path)).with_path(&path)
    }

    /// Whether the provisioned paths were copied from `source` since the ignored files were last removed.
    pub(super) fn is_complete(&self, source: &ProvisionSource) -> bool {
        fs::read(self.get_path("complete")).is_ok_and(|stored| stored == encode_source(source))
    }

    pub(super) fn mark_complete(&self, source: &ProvisionSource) -> Result<()> {
        self.write_file("complete", &encode_source(source))
    }

    /// Makes the next provisioning compare every provisioned file with its source.
    pub fn mark_incomplete(&self) -> Result<()> {
        remove_path(&self.get_path("complete"))
    }

    pub fn read_paths(&self) -> Result<BTreeSet<BString>> {
        let path = self.get_path("paths");
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeSet::new()),
            bytes => {
                Ok(bytes.with_path(&path)?.split_str("\0").filter(|path| !path.is_empty()).map(BString::from).collect())
            }
        }
    }

    /// Also writes [`GitConfig::Excludes`].
    pub fn write_paths(&self, paths: &BTreeSet<BString>, repository: &Repository) -> Result<()> {
        self.write_file("paths", &gix::bstr::join("\0", paths))?;
        if paths.is_empty() {
            return remove_path(&self.get_git_config_path(GitConfig::Excludes));
        }
        // `core.excludesFile` has one value, so the user's rules are repeated.
        let mut rules = find_user_excludes(repository).and_then(|path| fs::read(path).ok()).unwrap_or_default();
        for path in paths {
            rules.extend(b"\n/".iter().chain(&escape_glob(path)));
        }
        self.write_file("exclude", &rules)?;
        let exclude_path = quote_config_value(&self.get_path("exclude").to_string_lossy());
        self.write_git_config(GitConfig::Excludes, &format!("[core]\n\texcludesFile = {exclude_path}\n"))
    }

    /// The file exists only if the worktree needs it.
    pub(super) fn get_git_config_path(&self, config: GitConfig) -> PathBuf {
        self.get_path(config.get_file_name())
    }

    pub(super) fn write_git_config(&self, config: GitConfig, text: &str) -> Result<()> {
        self.write_file(config.get_file_name(), text.as_bytes())
    }

    /// Empty if the file cannot be read, in which case every file is copied again.
    pub(super) fn read_fingerprints(&self) -> HashSet<Fingerprint> {
        fs::read(self.get_path("fingerprints")).map_or_default(|bytes| bytes.as_chunks().0.iter().copied().collect())
    }

    /// After this returns, every write to a provisioned file changes its ctime.
    pub(super) fn write_fingerprints(&self, fingerprints: &[Fingerprint]) -> Result<()> {
        self.write_file("fingerprints", fingerprints.as_flattened())?;
        wait_for_clock_tick(&self.git_dir)
    }

    /// Installs or removes the directory of [`Self::find_python_hook`].
    pub(super) fn write_python_hook(&self, is_enabled: bool) -> Result<()> {
        match is_enabled {
            true => self.write_file("python/sitecustomize.py", PYTHON_HOOK.as_bytes()),
            false => remove_path(&self.get_path("python")),
        }
    }

    /// The directory that contains `sitecustomize.py`. `None` if the worktree has no installable Python project.
    pub(super) fn find_python_hook(&self) -> Option<PathBuf> {
        Some(self.get_path("python")).filter(|path| path.exists())
    }

    pub(super) fn get_python_overlays_directory(&self) -> PathBuf {
        self.get_path("python-overlays")
    }

    /// The SHA-256 digest of the contents that were supplied for the filtered blob `id`.
    pub fn read_content_digest(&self, id: ObjectId) -> Option<String> {
        fs::read_to_string(self.get_path(&format!("digests/{id}"))).ok()
    }

    pub(super) fn write_content_digest(&self, id: ObjectId, digest: &str) -> Result<()> {
        self.write_file(&format!("digests/{id}"), digest.as_bytes())
    }

    /// Not below `modules`, because `git worktree move` refuses a worktree that has that directory.
    pub(super) fn get_submodule_git_dir(&self, path: &BStr) -> PathBuf {
        self.get_path(&format!("submodules/{}", &blake3::hash(path).to_hex()[..16]))
    }
}

fn encode_source(source: &ProvisionSource) -> Vec<u8> {
    let ProvisionSource { checkout_root, project_directory, has_setup } = source;
    let paths = [checkout_root, project_directory].map(|path| path.as_os_str().as_bytes());
    [paths[0], paths[1], &[u8::from(*has_setup)]].join(&0)
}

fn find_user_excludes(repository: &Repository) -> Option<PathBuf> {
    let repo = repository.to_thread_local();
    let configured =
        repo.config_snapshot().trusted_path("core.excludesFile").ok().flatten().map(|path| path.to_path_buf());
    configured.or_else(|| gix::path::env::xdg_config("ignore", &mut |name| std::env::var_os(name)))
}
