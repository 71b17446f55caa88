//! The settings that come from the process's environment.

use std::collections::BTreeSet;
use std::env;
use std::os::fd::BorrowedFd;
use std::path::{self, Path, PathBuf};

use anyhow::ensure;
use dw_codex::{CodexProcessConfig, NESTING_MARKER};
use dw_runner::Runner;

use crate::error::{Context, Result};

const MAX_THREAD_ID_BYTES: usize = 128;

/// `$CODEX_HOME`, else `~/.codex`.
pub fn get_codex_home() -> Result<PathBuf> {
    match env::var_os("CODEX_HOME").filter(|home| !home.is_empty()) {
        Some(home) => path::absolute(home).context("cannot resolve CODEX_HOME"),
        None => env::home_dir().map(|home| home.join(".codex")).context("set CODEX_HOME or HOME"),
    }
}

/// The directory that holds the user's saved workflows and every run.
pub fn get_state_directory() -> Result<PathBuf> {
    Ok(get_codex_home()?.join("dynamic-workflows"))
}

pub fn create_runner() -> Result<Runner> {
    get_state_directory().map(Runner::new)
}

/// Codex inherits this process's whole environment.
pub fn create_codex_config(program: &Path) -> CodexProcessConfig {
    CodexProcessConfig::new(program, env::vars_os())
}

/// Fails in any process that a run started, so that an agent cannot spend outside the run's budget by accident.
pub fn require_outside_run(action: &str) -> Result<()> {
    ensure!(
        env::var_os(NESTING_MARKER).is_none_or(|marker| marker != "1"),
        "an agent inside a run cannot {action} ({NESTING_MARKER} is set; runs cannot be nested)"
    );
    Ok(())
}

/// The Codex thread that started this command, if `CODEX_THREAD_ID` is well formed.
pub fn get_codex_thread_id() -> Option<String> {
    env::var("CODEX_THREAD_ID").ok().filter(|id| {
        id.len() <= MAX_THREAD_ID_BYTES
            && id.starts_with(|first: char| first.is_ascii_alphanumeric())
            && id.chars().all(|character| character.is_ascii_alphanumeric() || "._-".contains(character))
    })
}

/// The paths that a run writes to: its redirected output, and Codex's home directory.
pub fn list_output_paths() -> BTreeSet<PathBuf> {
    list_redirect_targets().into_iter().chain(get_codex_home().ok()).collect()
}

/// The regular files to which standard output and standard error are redirected.
pub fn list_redirect_targets() -> BTreeSet<PathBuf> {
    let streams = [rustix::stdio::stdout(), rustix::stdio::stderr()];
    streams.into_iter().filter_map(find_descriptor_path).filter(|path| path.is_file()).collect()
}

fn find_descriptor_path(descriptor: BorrowedFd) -> Option<PathBuf> {
    cfg_select! {
        target_os = "macos" => {
            use std::os::unix::ffi::OsStringExt;
            Some(std::ffi::OsString::from_vec(rustix::fs::getpath(descriptor).ok()?.into_bytes()).into())
        }
        _ => {
            std::fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&descriptor))).ok()
        }
    }
}

/// `--cwd` if given, else the current directory, as an absolute path.
pub fn resolve_working_directory(flag: Option<&Path>) -> Result<PathBuf> {
    let Some(directory) = flag else { return env::current_dir().context("cannot read the current directory") };
    let resolved = directory.canonicalize().with_context(|| format!("--cwd {}", directory.display()))?;
    ensure!(resolved.is_dir(), "--cwd {}: not a directory", directory.display());
    Ok(resolved)
}
