//! Decides whether and how a model's commands load the user's login profile, by running one login shell.

use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use dw_ir::message_format::format_name_list;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::Command;
use tokio::time::timeout;

use crate::CodexProcessConfig;
use crate::environment::{NESTING_MARKER, Variables, is_excluded_variable};
use crate::process::set_session_leader;
use crate::protocol::{ShellEnvironmentPolicy, ShellInfo};

/// A faster login is repeated for each command instead of being snapshotted.
const FAST_LOGIN_THRESHOLD: Duration = Duration::from_millis(50);
/// Equal to Codex's own timeout for a shell snapshot.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 16 << 20;
/// End of file cannot mark the end, because a background process of the profile can keep the pipe open.
const END_MARKER: &str = "codex-dw:logged-in";

/// How a model's commands use the user's login profile.
#[derive(Debug, PartialEq, Eq)]
pub enum LoginProfile {
    /// Each command runs a login shell. This avoids a snapshot, which nearly doubles the CPU time of a short call.
    LoadedPerCommand,
    /// Codex runs one login shell for each thread, and commands restore a snapshot of it.
    Snapshot,
    /// The profile is skipped because it exports these variables. Codex filters only the snapshot, and a command that
    /// starts before the snapshot is ready runs its own login shell.
    ExportsSecrets(Vec<String>),
    /// The profile is skipped because it could change these variables of the worktree, such as `PATH`. Codex restores
    /// them after a snapshot, but not after a login shell.
    OverridesVariables(Vec<String>),
    /// The profile is skipped because the login shell failed or took more than 10 s, so its exports are unknown.
    Failed,
}

impl Display for LoginProfile {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let reason = match self {
            Self::LoadedPerCommand | Self::Snapshot => return formatter.write_str("commands read your login profile"),
            Self::ExportsSecrets(names) => format!("it exports {}", format_name_list(names)),
            Self::OverridesVariables(names) => format!("it could change {}", format_name_list(names)),
            Self::Failed => format!("the login shell fails or takes more than {LOGIN_TIMEOUT:?}"),
        };
        write!(formatter, "commands get this environment without your login profile, because {reason}")
    }
}

/// The observations from one login shell.
pub(crate) struct LoginProbe {
    /// `None` if the shell failed or timed out.
    exported_names: Option<Vec<String>>,
    is_fast_bash: bool,
}

impl LoginProbe {
    pub async fn run(config: &CodexProcessConfig, shell: &ShellInfo) -> Self {
        let start_time = Instant::now();
        let exported_names = run_login_shell(config, &shell.path).await;
        // Zsh always needs the snapshot, which includes `.zshrc`. A non-interactive login shell skips that file.
        Self { exported_names, is_fast_bash: shell.name == "bash" && start_time.elapsed() < FAST_LOGIN_THRESHOLD }
    }

    /// A variable that `user_policy` passes to commands does not count as a secret. The profile must not change
    /// `variables`.
    pub fn classify_profile(&self, user_policy: &ShellEnvironmentPolicy, variables: &Variables) -> LoginProfile {
        let Some(names) = &self.exported_names else { return LoginProfile::Failed };
        let secrets: Vec<_> = names.iter().filter(|name| is_excluded_variable(name, user_policy)).cloned().collect();
        let overridden: Vec<_> = names.iter().filter(|name| variables.contains_key(*name)).cloned().collect();
        match secrets[..] {
            [] if !overridden.is_empty() => LoginProfile::OverridesVariables(overridden),
            [] if self.is_fast_bash => LoginProfile::LoadedPerCommand,
            [] => LoginProfile::Snapshot,
            _ => LoginProfile::ExportsSecrets(secrets),
        }
    }
}

/// Cancellation leaves the shell running, because a profile that is killed can leave a stale lock file.
async fn run_login_shell(config: &CodexProcessConfig, shell: &Path) -> Option<Vec<String>> {
    let is_secret = |name: &OsStr| is_excluded_variable(&name.to_string_lossy(), &ShellEnvironmentPolicy::default());
    let inherited = config.environment.iter().filter(|(name, _)| !is_secret(name)).cloned();
    let mut command = Command::new(shell);
    set_session_leader(&mut command);
    command.args(["-lc", &format!(r"printf '\0' && /usr/bin/env -0 && printf '{END_MARKER}\0'")]);
    command.env_clear().envs(inherited).env(NESTING_MARKER, "1");
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let names = timeout(LOGIN_TIMEOUT, read_variable_names(child.stdout.take()?)).await;
    if names.is_err() {
        let _ = kill_process_group(Pid::from_raw(child.id()?.cast_signed())?, Signal::KILL);
    }
    names.ok()?
}

async fn read_variable_names(output: impl AsyncRead + Unpin) -> Option<Vec<String>> {
    let (mut entries, mut names) = (BufReader::new(output.take(MAX_OUTPUT_BYTES)).split(0), Vec::new());
    let _profile_output = entries.next_segment().await;
    while let Some(entry) = entries.next_segment().await.ok()? {
        match String::from_utf8_lossy(&entry).split('=').next()? {
            END_MARKER => return Some(names),
            name => names.push(name.to_owned()),
        }
    }
    None
}
