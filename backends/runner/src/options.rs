//! What a caller specifies for a new or a resumed run.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};

use dw_driver::{ArgumentDocument, BindingProvider, GivenArguments, SourceProvider};
use dw_ir::Profile;
use dw_journal::TransportKind;

/// A workflow and its inputs. A resume cannot change the arguments, the binding or the working directory.
pub struct WorkflowInput<'a> {
    /// Holds the entry file, its imports and the arguments file.
    pub files: &'a dyn SourceProvider,
    /// The entry file. A resume reads this path from disk if it exists there, and otherwise uses the run's snapshot.
    pub entry: PathBuf,
    /// The absolute path of the directory in which calls and commands run.
    pub working_directory: PathBuf,
    /// Typed against the workflow's schema during compilation.
    pub arguments: GivenArguments,
    /// Required for Warble IR.
    pub binding: Option<Box<dyn BindingProvider + 'a>>,
}

/// Limits, permissions and the backend. The default overrides nothing and permits nothing.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// Overrides the workflow's profile, on this execution and on every later resume.
    pub profile: Option<Profile>,
    /// Overrides the workflow's token budget, on this execution and on every later resume.
    pub max_tokens: Option<u64>,
    /// `None` selects `Turn` for a new run, and the stored transport for a resume.
    pub transport: Option<TransportKind>,
    /// Whether writers may run. A resume cannot revoke it.
    pub allow_mutation: bool,
    /// Whether paid results are kept although their files have changed. Given to a new run, it applies to every resume.
    pub allow_drift: bool,
    /// A commit-ish on which the whole run works. A resume cannot change a run's base.
    pub base: Option<String>,
    /// Absolute paths to which the caller or Codex writes during the run. A change to one is not a change of the checkout.
    pub output_paths: BTreeSet<PathBuf>,
}

/// The changes that a resume makes to a run.
#[derive(Clone, Debug, Default)]
pub struct ResumeOptions {
    /// A path or a saved name that replaces the run's workflow.
    pub workflow: Option<String>,
    /// The calls and phases whose stored results are invalidated.
    pub rerun: Vec<String>,
    /// Whether paid results whose files have changed are produced again. Takes precedence over `allow_drift`.
    pub refresh: bool,
    /// Merged into the stored settings.
    pub run: RunOptions,
}

impl<'a> WorkflowInput<'a> {
    /// An input with no arguments and no binding.
    pub fn new(files: &'a dyn SourceProvider, entry: PathBuf, working_directory: PathBuf) -> Self {
        Self { files, entry, working_directory, arguments: GivenArguments::default(), binding: None }
    }

    pub(crate) fn get_arguments_file(&self) -> Option<&Path> {
        match self.arguments.document.as_ref()? {
            ArgumentDocument::File(path) => Some(path),
            ArgumentDocument::Text(_) => None,
        }
    }
}

/// Returns the absolute form of `path`, or `None` if it is not UTF-8 and so cannot be stored as JSON.
pub(crate) fn to_serializable_path(path: &Path) -> Option<PathBuf> {
    path::absolute(path).ok().filter(|path| path.to_str().is_some())
}
