//! Decides whether a stored result is stale: whether a file that it depends on has changed since it was produced.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::LazyLock;

use dw_agent::CommandOutput;
use dw_git::snapshot::is_codex_path;
use dw_ir::{Failure, ReadSet, Template};
use dw_journal::StalePolicy;
use regex_automata::meta::Regex;

use crate::environment::Environment;
use crate::results::reuse::RerunReason;

/// How the files of one earlier execution differ from the current snapshot.
pub(crate) enum FileChange {
    Known {
        /// Relative to the root of the checkout.
        paths: Vec<String>,
        /// The changed imports and arguments files of the workflow, which are not in `paths`.
        definition_paths: Vec<String>,
        has_head_moved: bool,
        /// Whether a ref, the current branch or the staged changes differ.
        has_git_state_changed: bool,
    },
    /// Some files differ, and their paths cannot be determined.
    Unknown,
}

/// The changes since each earlier execution of a run, and the user's choice about them.
#[derive(Default)]
pub(crate) struct FileChanges {
    /// Has no entry for an execution that saw the current files.
    pub by_execution: HashMap<u32, FileChange>,
    pub policy: Cell<Option<StalePolicy>>,
}

/// What a result depends on, besides the files that its `reads` names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ResultKind {
    /// A model's answer also depends on the project's instructions and configuration.
    Answer,
    /// A command with network access may have side effects, so like an answer it is not repeated for a moved HEAD.
    OnlineCommand,
    /// An offline command with no `reads` also depends on HEAD. If its argv names `git`, it depends on the refs and the
    /// index too.
    OfflineCommand { names_git: bool },
}

/// Renders `reads`. `None` stands for the whole tree.
pub(crate) fn render_reads(reads: Option<&[Template]>, values: &Environment) -> Result<Option<ReadSet>, Failure> {
    reads.map(|globs| ReadSet::render(globs, values)).transpose()
}

impl FileChanges {
    /// Why a result of execution `execution_number` is stale, if it is.
    pub fn find_stale_reason(
        &self,
        execution_number: u32,
        reads: Option<&ReadSet>,
        kind: ResultKind,
    ) -> Option<RerunReason> {
        let FileChange::Known { paths, definition_paths, has_head_moved, has_git_state_changed } =
            self.by_execution.get(&execution_number)?
        else {
            return Some(RerunReason::CheckoutChanged);
        };
        let is_input = |path: &&String| {
            reads.is_none_or(|reads| reads.contains(path.as_bytes()))
                || kind == ResultKind::Answer && is_codex_path(path)
        };
        // Users edit a definition file in order to resume, so it counts only for work that declares it.
        let declared = || definition_paths.iter().find(|path| reads.is_some_and(|it| it.contains(path.as_bytes())));
        if let Some(path) = paths.iter().find(is_input).or_else(declared) {
            return Some(RerunReason::FileChanged(path.clone()));
        }
        match (kind, reads) {
            (ResultKind::OfflineCommand { .. }, None) if *has_head_moved => Some(RerunReason::HeadMoved),
            (ResultKind::OfflineCommand { names_git: true }, None) if *has_git_state_changed => {
                Some(RerunReason::GitStateChanged)
            }
            _ => None,
        }
    }
}

impl ResultKind {
    pub fn for_command(argv: &[String], has_network: bool) -> Self {
        let mut words = argv.iter().flat_map(|argument| argument.split(|it: char| !it.is_alphanumeric()));
        if has_network { Self::OnlineCommand } else { Self::OfflineCommand { names_git: words.any(|it| it == "git") } }
    }
}

/// Whether the two outputs are equal apart from durations and times of day, such as those that a test runner prints.
pub(crate) fn differs_only_in_timings(left: &CommandOutput, right: &CommandOutput) -> bool {
    static TIMING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[0-9]+(\.[0-9]+)? ?m?s(?-u:\b)|[0-9]{2}:[0-9]{2}:[0-9]{2}").expect("the pattern is valid")
    });
    let is_equal = |left: &str, right: &str| {
        TIMING.split(left).map(|span| &left[span.range()]).eq(TIMING.split(right).map(|span| &right[span.range()]))
    };
    left.exit_code == right.exit_code && is_equal(&left.stdout, &right.stdout) && is_equal(&left.stderr, &right.stderr)
}
