//! Starts a Codex process and reads its JSON lines. No process of its tree outlives the host process.

use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use dw_ir::{Failure, FailureKind};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::watchdog::Watchdog;
use crate::{CodexProcessConfig, stderr};

/// Holds a unique value for each Codex process, by which the watchdog identifies that process's sandboxes.
const MARKER_VARIABLE: &str = "CODEX_DW_PROCESS";
/// The time that a finished process has to exit by itself. With an MCP server, Codex takes 2 s.
const EXIT_GRACE_PERIOD: Duration = Duration::from_millis(250);

/// A running Codex process. Dropping it terminates its process tree without waiting.
pub(crate) struct CodexProcess {
    child: Child,
    watchdog: Watchdog,
    stdout: BufReader<ChildStdout>,
    partial_line: Vec<u8>,
    stderr_tail: JoinHandle<Vec<u8>>,
    rejects_non_json_output: bool,
}

/// The exit status and the end of the standard error of a terminated process.
pub(crate) struct ProcessExit {
    status: Option<ExitStatus>,
    stderr_tail: String,
}

impl CodexProcess {
    /// Starts Codex with `arguments`. `on_log_line` receives each line of standard error.
    pub fn spawn(
        config: &CodexProcessConfig,
        arguments: &[String],
        on_log_line: impl Fn(&str) + Send + 'static,
    ) -> Result<(Self, ChildStdin), Failure> {
        let (mut command, marker) = (config.build_command(), uuid::Uuid::new_v4().to_string());
        set_session_leader(command.env(MARKER_VARIABLE, &marker));
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| config.describe_spawn_error(&error))?;
        let (Some(pid), Some(stdin), Some(stdout), Some(stderr)) =
            (child.id(), child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("a newly spawned child has a pid and its three pipes");
        };
        // Until the watchdog exists, Codex has received no input and exits when its standard input closes.
        let watchdog = Watchdog::spawn(pid, marker)
            .map_err(|error| Failure::fatal(format!("cannot start the watchdog of Codex process {pid}: {error}")))?;
        let process = Self {
            child,
            watchdog,
            stdout: BufReader::with_capacity(1 << 16, stdout),
            partial_line: Vec::new(),
            stderr_tail: tokio::spawn(stderr::read_tail(stderr, on_log_line)),
            rejects_non_json_output: config.is_isolated,
        };
        Ok((process, stdin))
    }

    /// Returns the next JSON object on standard output, or `None` at end of output. Cancel-safe.
    pub async fn read_message(&mut self) -> Result<Option<Value>, Failure> {
        loop {
            // A descendant can keep the pipe open after Codex exits. Buffered output has priority over the exit.
            let exit = async {
                let _ = self.child.wait().await;
                tokio::time::sleep(EXIT_GRACE_PERIOD).await;
            };
            tokio::select! {
                biased;
                _ = self.stdout.read_until(b'\n', &mut self.partial_line) => {}
                () = exit => {}
            }
            let line = std::mem::take(&mut self.partial_line);
            match serde_json::from_slice(&line) {
                Ok(message @ Value::Object(_)) => return Ok(Some(message)),
                _ if !line.ends_with(b"\n") => return Ok(None),
                _ if self.rejects_non_json_output && !line.trim_ascii().is_empty() => {
                    let message = "protocol violation: Codex printed a line that is not a JSON object";
                    return Err(Failure::new(FailureKind::Violation, message));
                }
                _ => tracing::debug!(bytes = line.len(), "Codex printed a line that is not JSON"),
            }
        }
    }

    /// Waits up to 250 ms for the process to exit, and terminates its tree unless it exits with status 0.
    pub async fn wait_or_terminate(mut self) -> ProcessExit {
        if let Ok(Ok(status)) = timeout(EXIT_GRACE_PERIOD, self.child.wait()).await
            && status.success()
        {
            self.watchdog.disarm().await;
        }
        self.terminate().await
    }

    /// Sends SIGTERM to the process tree, then SIGKILL to the processes that remain after 500 ms.
    pub async fn terminate(mut self) -> ProcessExit {
        tokio::select! {
            () = self.watchdog.trigger() => drop(self.child.start_kill()),
            _ = self.child.wait() => {}
        }
        let ((), status) = tokio::join!(self.watchdog.trigger(), self.child.wait());
        let tail = timeout(EXIT_GRACE_PERIOD, self.stderr_tail).await.ok().and_then(Result::ok).unwrap_or_default();
        ProcessExit { status: status.ok(), stderr_tail: String::from_utf8_lossy_owned(tail) }
    }
}

impl ProcessExit {
    /// Classifies a premature exit. An exit with an error message before `had_started` is not retryable.
    pub fn to_failure(&self, had_started: bool) -> Failure {
        let reason = stderr::extract_error_message(&self.stderr_tail);
        let status = self.status.map_or_default(|status| format!(" ({status})"));
        if !had_started && !reason.is_empty() && self.status.and_then(|status| status.code()).is_some() {
            return Failure::new(FailureKind::Refused, format!("Codex did not start{status}: {reason}"));
        }
        let separator = if reason.is_empty() { "" } else { ": " };
        Failure::new(FailureKind::Transient, format!("Codex exited unexpectedly{status}{separator}{reason}"))
    }
}

/// Runs `command` in a new session. The terminal's SIGINT does not reach it, and its orphans keep its session id.
#[expect(unsafe_code, reason = "the standard library has no stable way to start a session")]
pub(crate) fn set_session_leader(command: &mut Command) {
    // SAFETY: `setsid` is async-signal-safe, and the closure neither allocates nor takes a lock.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}
