//! Reads Codex's standard error, which holds its log and, after a fatal error, its error message.

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStderr;

const TAIL_BYTES: usize = 8192;
const MAX_MESSAGE_LINES: usize = 4;

/// Passes each line to `on_log_line`, and returns the last 8 KiB of the stream.
pub(crate) async fn read_tail(stderr: ChildStderr, on_log_line: impl Fn(&str)) -> Vec<u8> {
    let (mut stderr, mut tail) = (BufReader::new(stderr), Vec::new());
    while let Ok(length @ 1..) = (&mut stderr).take(TAIL_BYTES as u64).read_until(b'\n', &mut tail).await {
        on_log_line(&String::from_utf8_lossy(&tail[tail.len() - length..]));
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
    }
    tail
}

/// Returns the last 4 lines of `tail` that belong to neither a log record nor a backtrace.
pub fn extract_error_message(tail: &str) -> String {
    // A log record starts with a timestamp or with an ANSI escape sequence.
    let is_log = |line: &str| line.starts_with('\u{1b}') || line.get(19..20) == Some(".") && line.starts_with("20");
    // The record of a code-mode script spans several lines and can quote a tool result. Its last line has this key.
    let script_end = tail.rfind(" event.timestamp=");
    let lines = tail[script_end.unwrap_or(0)..].lines().skip(usize::from(script_end.is_some()));
    // With RUST_BACKTRACE set, stack frames follow the message.
    let lines = lines.take_while(|line| !line.eq_ignore_ascii_case("stack backtrace:"));
    let lines: Vec<_> = lines.filter(|line| !line.trim().is_empty() && !is_log(line)).collect();
    lines[lines.len().saturating_sub(MAX_MESSAGE_LINES)..].join("\n")
}
