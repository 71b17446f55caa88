//! Exit codes, and the text of the error that ends a command.

use std::process::ExitCode;

pub use anyhow::{Context, Error, Result};
use dw_runner::RunnerError;

use crate::render::diagnostics;

/// The process's exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    /// The run stopped at a limit or an approval, and can be resumed.
    Paused = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Joins the contexts of `error` and its cause with colons.
///
/// The workspace's error types include their source in their own message, which `{:#}` would print twice. The text
/// therefore ends before the first cause that the previous message contains.
pub fn format_error(error: &Error) -> String {
    if let Some(RunnerError::InvalidWorkflow { path, diagnostics }) = error.downcast_ref() {
        return diagnostics::format_counts(path, diagnostics);
    }
    let mut messages: Vec<String> = Vec::new();
    for message in error.chain().map(ToString::to_string) {
        if messages.last().is_some_and(|previous| previous.contains(&message)) {
            break;
        }
        messages.push(message);
    }
    messages.join(": ")
}

#[cfg(test)]
mod tests {
    use std::io;

    use dw_driver::ReadError;

    use super::*;

    #[test]
    fn each_context_and_cause_is_printed_once() {
        let plain = Error::new(io::Error::other("denied")).context("cannot write a");
        assert_eq!(format_error(&plain), "cannot write a: denied");
        let nested = Error::new(ReadError::Io { path: "a".into(), source: io::Error::other("denied") });
        assert_eq!(format_error(&nested.context("--context")), "--context: cannot read a: denied");
    }
}
