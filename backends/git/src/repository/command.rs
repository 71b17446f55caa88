//! Starts every `git` subprocess, with a cleared environment and with hooks and network access disabled.
//!
//! The subprocess prints diffs, and updates refs and worktree entries, which gix cannot do in a reftable repository.

use std::env;
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use gix::bstr::ByteSlice;

use super::objects::{AUTHOR_EMAIL, AUTHOR_NAME};
use crate::{Error, Result};

const MAX_RETRIES: u32 = 40;
const RETRY_DELAY: Duration = Duration::from_millis(50);

const CONFIG_OVERRIDES: [&str; 8] = [
    // No program that the repository configures may run.
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "credential.helper=",
    // A partial clone would otherwise fetch missing objects.
    "protocol.allow=never",
    // Wait up to 3000 ms for a lock that another Git process, such as an editor's, holds.
    "core.filesRefLockTimeout=3000",
    "core.packedRefsTimeout=3000",
    "reftable.lockTimeout=3000",
    // Worktrees are looked up by absolute path.
    "worktree.useRelativePaths=false",
];

/// Runs `git` with `GIT_DIR` set to `git_dir`, and returns its standard output.
pub(crate) fn run_git(git_dir: &Path, arguments: &[&dyn AsRef<OsStr>]) -> Result<Vec<u8>> {
    // With an absolute program path, the standard library spawns without copying this process's memory map.
    let search_path = env::var_os("PATH").unwrap_or_default();
    let mut programs = env::split_paths(&search_path).map(|directory| directory.join("git"));
    let mut command = Command::new(programs.find(|path| path.is_absolute() && path.is_file()).unwrap_or("git".into()));
    command
        .env_clear()
        .env("PATH", &search_path)
        .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("LC_ALL", "C")])
        .envs([("GIT_COMMITTER_NAME", AUTHOR_NAME), ("GIT_COMMITTER_EMAIL", AUTHOR_EMAIL)])
        .env("GIT_DIR", git_dir)
        .current_dir(git_dir)
        .args(CONFIG_OVERRIDES.iter().flat_map(|setting| ["-c", setting]))
        .args(arguments)
        .stdin(Stdio::null())
        // A signal to the runner's process group must not terminate Git while it holds a ref lock.
        .process_group(0);
    let mut output = command.output().map_err(Error::SpawnGit)?;
    // Git reads the `commondir` file of every worktree at startup, and fails while another process is creating one.
    for _ in 0..MAX_RETRIES {
        if output.status.success() || !output.stderr.contains_str("/commondir") {
            break;
        }
        std::thread::sleep(RETRY_DELAY);
        output = command.output().map_err(Error::SpawnGit)?;
    }
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(Error::GitFailed {
        subcommand: arguments.first().map_or_default(|name| name.as_ref().to_string_lossy().into_owned()),
        status: output.status,
        stderr: String::from_utf8_lossy_owned(output.stderr),
    })
}
