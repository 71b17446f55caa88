//! The reasons for which the input of a run cannot be recorded.

use std::path::PathBuf;

use gix::bstr::BString;

use crate::Id;

/// Why a checkout or a revision cannot be the input of a run.
#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    /// The scan stopped at its limit of 200,000 untracked files, or of 200,000 ignored Codex files.
    #[error(
        "cannot snapshot {}: more than 200,000 files are neither tracked nor ignored, such as `{example}`; \
         list their directory in `.gitignore`, or run in a smaller directory",
        root.display()
    )]
    TooManyFiles {
        /// The scanned directory.
        root: PathBuf,
        /// The path at which the scan exceeded the limit.
        example: BString,
    },
    /// The `.codex` and `.agents` directories contain more than 200,000 files.
    #[error(
        "`.codex` and `.agents` contain more than 200,000 files, such as {}; move its directory elsewhere",
        example.display()
    )]
    TooManyCodexFiles {
        /// The absolute path at which the scan exceeded the limit.
        example: PathBuf,
    },
    /// Git cannot resolve a revision to a commit.
    #[error("`{}` does not name a commit in {}; pass a branch, a tag or a commit id", text.escape_debug(), root.display())]
    UnknownRevision {
        /// The revision as the user typed it.
        text: String,
        /// Root directory of the checkout.
        root: PathBuf,
    },
    /// A partial clone has not fetched every blob of a commit.
    #[error(
        "this partial clone lacks `{path}` of commit {}; fetch its files with `git diff --shortstat {} {commit}`",
        commit.to_short_hex(),
        gix::ObjectId::empty_tree(commit.0.kind())
    )]
    MissingBlob {
        /// The first path whose blob is missing.
        path: BString,
        /// The commit that contains `path`.
        commit: Id,
    },
}
