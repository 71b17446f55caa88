//! Formats diagnostics for terminals, for JSON output and for GitHub Actions.

pub mod codes;
mod excerpt;
mod human;
mod position;
mod record;

use std::path::Path;

use dw_driver::format_diagnostic_counts;
use dw_ir::{Diagnostic, Sources};

use position::Position;
pub use record::Record;

use crate::render::terminal;

/// Prints `diagnostics` with their source lines to standard error.
pub fn print_diagnostics(diagnostics: &[Diagnostic], sources: &Sources) {
    if !diagnostics.is_empty() {
        terminal::print_stderr(&human::render_diagnostics(diagnostics, sources, terminal::stderr_has_colour()));
    }
}

/// Formats the counts by severity, as in "review.yaml has 2 errors and 1 warning".
pub fn format_counts(file: &Path, diagnostics: &[Diagnostic]) -> String {
    format!("{} has {}", format_relative_path(file), format_diagnostic_counts(diagnostics))
}

/// Formats `file` relative to the current directory if it is inside that directory, and unchanged otherwise.
fn format_relative_path(file: impl AsRef<Path>) -> String {
    let current_directory = std::env::current_dir().unwrap_or_default();
    file.as_ref().strip_prefix(current_directory).unwrap_or(file.as_ref()).display().to_string()
}
