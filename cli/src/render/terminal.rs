//! Writes to standard output and standard error, and escapes control characters.
//!
//! A closed standard output, as after `| head`, is not an error.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use tracing::Level;

use crate::error::{Context, Result};

static IS_STDOUT_CLOSED: AtomicBool = AtomicBool::new(false);

/// Prints `text` and a newline to standard output, without escaping.
pub fn print_line(text: &str) -> Result<()> {
    ignore_broken_pipe(writeln!(io::stdout().lock(), "{text}"))
}

pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    ignore_broken_pipe(io::stdout().write_all(bytes))
}

fn ignore_broken_pipe(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            IS_STDOUT_CLOSED.store(true, Ordering::Relaxed);
            Ok(())
        }
        result => result.context("cannot write to standard output"),
    }
}

/// Whether a write to standard output has failed with a broken pipe. A command that only prints can then exit.
pub fn is_stdout_closed() -> bool {
    IS_STDOUT_CLOSED.load(Ordering::Relaxed)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_json_text(&serde_json::to_string_pretty(value)?)
}

/// Prints JSON with its C1 and bidirectional controls escaped; JSON syntax already requires escaping C0 controls.
///
/// A raw CR can only be whitespace between tokens, and is removed.
pub fn print_json_text(json: &str) -> Result<()> {
    print_line(&replace_control_characters(json, |character| {
        if character == '\r' { String::new() } else { format!("\\u{:04x}", u32::from(character)) }
    }))
}

/// Prints `text` and a newline to standard error. A write error is ignored, because it cannot be reported.
pub fn print_stderr(text: &str) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Prints `message` to standard error, escaped and prefixed with the program name.
pub fn print_error(message: &str) {
    print_stderr(&format!("codex-dw: {}", escape_control_characters(message)));
}

/// Traces to standard error. `level` 0 disables tracing, 1 selects `DEBUG`, and 2 or more selects `TRACE`.
pub fn start_tracing(level: u8) {
    if level > 0 {
        let level = if level == 1 { Level::DEBUG } else { Level::TRACE };
        tracing_subscriber::fmt().with_max_level(level).with_writer(io::stderr).log_internal_errors(false).init();
    }
}

pub fn stderr_has_colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Replaces bidirectional controls, and control characters other than LF and tab, with Rust escape sequences.
pub fn escape_control_characters(text: &str) -> Cow<'_, str> {
    replace_control_characters(text, |character| character.escape_default().to_string())
}

fn replace_control_characters(text: &str, escape: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(requires_escape) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|character| if requires_escape(character) { escape(character) } else { character.to_string() })
        .collect()
}

fn requires_escape(character: char) -> bool {
    let is_bidi_control = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    is_bidi_control || character.is_control() && !matches!(character, '\n' | '\t')
}
