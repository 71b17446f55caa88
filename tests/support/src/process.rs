//! Starts subprocesses, captures their output, and finds processes that outlive them.

use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

/// Long enough that only a hang exceeds it, even on a loaded machine.
const WAIT_TIMEOUT: Duration = Duration::from_mins(3);

/// Polls `condition` at intervals of 2 to 200 ms until it returns `true`. Panics with `description` after 3 minutes.
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < WAIT_TIMEOUT, "timed out after {WAIT_TIMEOUT:?} waiting until {description}");
        thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(200)));
    }
}

/// A background process, which is killed on drop. Its standard input stays open until [`Running::close_input`].
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    /// Spawns `command` with standard output and standard error redirected to temporary files.
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.stdin(Stdio::piped()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        reset_sighup(command);
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self { child, stdout, stderr }
    }

    /// The id of the process itself, not of a descendant.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends `signal` to the process only, not to its process group.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).expect("the process has already been reaped");
    }

    /// Writes `text` to standard input, which must still be open.
    pub fn send(&mut self, text: &str) {
        self.child
            .stdin
            .as_mut()
            .expect("standard input is closed")
            .write_all(text.as_bytes())
            .expect("cannot write to standard input");
    }

    /// Closes standard input, so the process reads end of file.
    pub fn close_input(&mut self) {
        self.child.stdin = None;
    }

    /// The standard output written so far.
    pub fn stdout(&self) -> String {
        read_text_lossy(self.stdout.path())
    }

    /// The standard error written so far.
    pub fn stderr(&self) -> String {
        read_text_lossy(self.stderr.path())
    }

    /// Whether the process has exited. Does not block.
    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits until the process exits. Does not close standard input.
    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        wait_until("the command exits", || self.has_exited());
        Outcome { code: self.child.wait().unwrap().code(), stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("output of the background command:\n{}{}", self.stdout(), self.stderr());
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn read_text_lossy(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
}

/// The exit code and output of a process. Each assertion returns `self` for chaining, and prints the output if it
/// fails.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// `None` if a signal terminated the process.
    pub code: Option<i32>,
    /// Invalid UTF-8 is replaced with U+FFFD.
    pub stdout: String,
    /// Invalid UTF-8 is replaced with U+FFFD.
    pub stderr: String,
}

impl Outcome {
    /// Asserts that the exit code is `code`.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "unexpected exit code\n{}", self.format_output());
        self
    }

    /// Asserts that the exit code is 0.
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Asserts that the exit code is 1.
    #[track_caller]
    pub fn fails(self) -> Self {
        self.exits(1)
    }

    /// Asserts that the exit code is 3, which means that the run paused.
    #[track_caller]
    pub fn pauses(self) -> Self {
        self.exits(3)
    }

    /// Asserts that standard output or standard error contains `text`.
    #[track_caller]
    pub fn assert_output_contains(self, text: &str) -> Self {
        assert!(self.contains_text(text), "expected {text:?}\n{}", self.format_output());
        self
    }

    /// Asserts that neither standard output nor standard error contains `text`.
    #[track_caller]
    pub fn assert_output_excludes(self, text: &str) -> Self {
        assert!(!self.contains_text(text), "did not expect {text:?}\n{}", self.format_output());
        self
    }

    /// Parses standard output as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("not JSON: {error}\n{}", self.format_output()))
    }

    /// Parses each complete line of standard output as JSON.
    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        parse_json_lines(&self.stdout)
    }

    fn contains_text(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    fn format_output(&self) -> String {
        format!("--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr)
    }
}

/// Restores the default action of SIGHUP in the child. Under `nohup`, the child would inherit an ignored SIGHUP.
#[expect(unsafe_code, reason = "no safe wrapper sets a child's signal dispositions")]
fn reset_sighup(command: &mut Command) {
    // SAFETY: `signal` is async-signal-safe, and the closure neither allocates nor takes a lock.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            Ok(())
        })
    };
}

/// Skips a last line without a newline, which may still be being written.
#[track_caller]
pub(crate) fn parse_json_lines(text: &str) -> Vec<Value> {
    let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    lines.map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))).collect()
}

/// A process that was running when [`TestEnvironment::processes`](crate::TestEnvironment::processes) was called.
#[derive(Clone, Debug)]
pub struct Process {
    /// May be reused by the system once the process exits.
    pub pid: u32,
    /// The arguments followed by the environment variables, as `ps` prints them.
    pub command: String,
}

impl Process {
    /// Sends `signal`. Does nothing if the process has exited.
    pub fn signal(&self, signal: Signal) {
        let _ = Pid::from_raw(self.pid as i32).map(|pid| kill_process(pid, signal));
    }

    /// The processes whose arguments or environment contain `text`.
    pub(crate) fn find_containing(text: &str) -> Vec<Self> {
        let output = Command::new("ps").args(["axeww", "-o", "pid=,command="]).output().expect("cannot run `ps`");
        let parse_line = |line: &str| {
            let (pid, command) = line.trim_start().split_once(' ')?;
            Some(Self { pid: pid.parse().ok()?, command: command.to_owned() })
        };
        String::from_utf8_lossy(&output.stdout)
            .lines()
            .filter(|line| line.contains(text))
            .filter_map(parse_line)
            .collect()
    }
}
