//! The errors of plan files.

use std::path::PathBuf;

use dw_driver::ReadError;
use serde_json::Value;

const MAX_LISTED_CHANGES: usize = 12;

/// Why a plan file cannot be written, read or run.
#[derive(Debug, thiserror::Error)]
pub enum PlanFileError {
    /// The file cannot be read as text.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The plan contains a path that is not UTF-8.
    #[error(transparent)]
    Serialize(serde_json::Error),
    /// The file is not JSON, or has no valid `source` object.
    #[error(
        "{} is not a plan that `codex-dw plan --out` wrote{}",
        path.display(),
        source.as_ref().map_or_default(|source| format!(": {source}"))
    )]
    InvalidFormat {
        /// The plan file.
        path: PathBuf,
        /// The parser's error. `None` if the `source` key is missing.
        #[source]
        source: Option<serde_json::Error>,
    },
    /// A release with another plan format wrote the file.
    #[error("{} is a plan of version {version}; make it again with this codex-dw", path.display())]
    UnsupportedVersion {
        /// The plan file.
        path: PathBuf,
        /// The number in the file.
        version: Value,
    },
    /// The plan uses the largest profile, which the user must select explicitly.
    #[error("this plan needs `--profile fleet`, which a plan file cannot grant")]
    FleetProfileRequired,
    /// Compiling the workflow again gives a different plan.
    #[error(
        "this is not what was reviewed in {}; nothing was run:\n  {}\nreview it again with `codex-dw plan --out`",
        path.display(),
        format_changes(changes)
    )]
    Changed {
        /// The plan file.
        path: PathBuf,
        /// Every difference. The message lists the first 12.
        changes: Vec<String>,
    },
}

fn format_changes(changes: &[String]) -> String {
    let (listed, omitted) = changes.split_at(changes.len().min(MAX_LISTED_CHANGES));
    let suffix = if omitted.is_empty() { String::new() } else { format!("\n  and {} more", omitted.len()) };
    listed.join("\n  ") + &suffix
}
