//! The failures that the executor itself detects, and the kind of each.
//!
//! Under `onError: continue`, or in a script's `catch`, the message of a recoverable failure becomes a value that later
//! prompts can contain. Rewording such a message changes those calls' fingerprints in stored runs.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use dw_ir::message_format::{format_count, format_name_list};
use dw_ir::{Failure, FailureKind, MAX_DEPTH, MAX_PROMPT_CHARS, PauseReason};
use humantime::format_duration;
use indexmap::IndexMap;
use serde_json::Value;

/// The value of a node, or the reason why it has none.
pub(crate) type Outcome = Result<Value, Failure>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ExecutionError {
    #[error("the run has used {used} tokens, and its budget (maxTokens) is {limit}")]
    TokenBudgetExhausted { used: u64, limit: u64 },
    #[error("the run's budget of {limit} calls (maxAgents) is spent")]
    CallBudgetExhausted { limit: u32 },
    #[error("awaiting approval: {message}")]
    AwaitingApproval { message: String },
    /// The reason why each result is stale, by id.
    #[error("{}", describe_stale_results(.0))]
    StaleResults(IndexMap<String, String>),
    #[error("it was rejected")]
    ApprovalRejected,

    #[error("the prompt has {length} characters, and Codex takes at most {MAX_PROMPT_CHARS}")]
    PromptTooLong { length: usize },
    #[error("its outputSchema is not valid: {cause}")]
    InvalidOutputSchema { cause: String },
    #[error("timed out after {} (timeout)", format_duration(*.0))]
    CallTimeout(Duration),
    #[error("no progress for {} (idleTimeout)", format_duration(*.0))]
    IdleTimeout(Duration),
    #[error("the answer is not JSON ({0})")]
    AnswerNotJson(#[source] serde_json::Error),
    #[error("the answer is nested more than {MAX_DEPTH} deep")]
    AnswerTooDeep,
    #[error("the answer does not fit its schema: {violations}")]
    AnswerViolatesSchema { violations: String },
    #[error("the result does not fit its render contract: {violations}")]
    ResultViolatesContract { violations: String },
    #[error("the step reported that it failed: {}", reason.as_deref().unwrap_or("it gave no reason"))]
    StepReportedFailure { reason: Option<String>, value: Value },
    #[error("the step refused")]
    StepDeclined,
    #[error("a successful call to one of its tools is required, and it made none")]
    RequiredToolUnused,
    #[error("isolation violation: `{alias}` is not one of its callees")]
    UnknownCallee { alias: String },

    #[error("`when` needs a boolean, and `{selector}` is {actual}")]
    ConditionNotBoolean { selector: String, actual: &'static str },
    #[error("`items` needs an array, and `{selector}` is {actual}")]
    ItemsNotArray { selector: String, actual: &'static str },
    #[error("`{until}` was not true in any of its {max_iterations} rounds (maxIterations)")]
    LoopLimitReached { until: String, max_iterations: u32 },
    #[error(
        "the read-only sandbox denied a write, and when it ran again as `build` it changed {}, which Git does not \
         ignore. Give it `mode: build` to discard such changes, or `mode: mutating` to keep them",
        format_name_list(paths)
    )]
    ReadOnlyCommandWrote { paths: Vec<String> },
    #[error(
        "{exit}\nThe sandbox denied it the network, which includes loopback. Give it `networkAccess: true`, or \
         `networkAccess: false` if this failure is expected"
    )]
    CommandNeedsNetwork { exit: String },
    #[error("the workflow is a script, and `Services::scripts` has no script engine")]
    NoScriptEngine,
    #[error("the workflow calls the component `{component}`, and `Services::tools` has no tool runtime")]
    NoToolRuntime { component: String },

    #[error("another writer is using the workspaceKey `{key}`")]
    WorkspaceInUse { key: String },
    #[error("{reason}\nThe change is uncommitted in {}", worktree.display())]
    ChangeRejected { reason: String, worktree: PathBuf },
    #[error("an agent that changes files needs --allow-mutation")]
    MutationNotAllowed,
    #[error("a run whose journal is in memory has no directory for worktrees, so it cannot change files")]
    RunNotStored,
    #[error("--base {requested}: the run stays on its base, {base}; start a new run to work on another commit")]
    BaseAlreadyFixed { requested: String, base: String },
    #[error(
        "the command `{step}` would run in {}, and the same command as a check at the repository's root, so the two \
         could test different code. Run from {}, and name the subdirectory in the command",
        directory.display(),
        root.display()
    )]
    AmbiguousCheckDirectory { step: String, directory: PathBuf, root: PathBuf },
    #[error("an earlier update of the integration branch failed; a resume retries it")]
    BranchUpdatePending,
    #[error("worktree `{}` of task `{key}` does not exist", path.display())]
    WorktreeMissing { path: PathBuf, key: String },
    #[error("cannot create a temporary directory: {0}")]
    TemporaryDirectory(#[source] io::Error),
    #[error("a Git operation did not finish: {0}")]
    GitTaskFailed(#[source] tokio::task::JoinError),
}

impl ExecutionError {
    fn kind(&self) -> FailureKind {
        match self {
            Self::TokenBudgetExhausted { .. } => FailureKind::Paused(PauseReason::TokenBudget),
            Self::CallBudgetExhausted { .. } => FailureKind::Paused(PauseReason::CallBudget),
            Self::AwaitingApproval { .. } => FailureKind::Paused(PauseReason::Approval),
            Self::StaleResults(_) => FailureKind::Paused(PauseReason::CheckoutChanged),
            Self::PromptTooLong { .. } => FailureKind::Refused,
            Self::CallTimeout(_) => FailureKind::Timeout,
            Self::IdleTimeout(_) => FailureKind::Transient,
            Self::AnswerNotJson(_)
            | Self::AnswerTooDeep
            | Self::AnswerViolatesSchema { .. }
            | Self::ResultViolatesContract { .. } => FailureKind::InvalidAnswer,
            Self::StepReportedFailure { .. } => FailureKind::ReportedFailure,
            Self::StepDeclined => FailureKind::Declined,
            Self::UnknownCallee { .. } => FailureKind::Violation,
            Self::ApprovalRejected
            | Self::InvalidOutputSchema { .. }
            | Self::RequiredToolUnused
            | Self::ConditionNotBoolean { .. }
            | Self::ItemsNotArray { .. }
            | Self::LoopLimitReached { .. }
            | Self::CommandNeedsNetwork { .. }
            | Self::ReadOnlyCommandWrote { .. }
            | Self::WorkspaceInUse { .. }
            | Self::ChangeRejected { .. } => FailureKind::Failed,
            Self::NoScriptEngine
            | Self::NoToolRuntime { .. }
            | Self::MutationNotAllowed
            | Self::RunNotStored
            | Self::BaseAlreadyFixed { .. }
            | Self::AmbiguousCheckDirectory { .. }
            | Self::BranchUpdatePending
            | Self::WorktreeMissing { .. }
            | Self::TemporaryDirectory(_)
            | Self::GitTaskFailed(_) => FailureKind::Fatal,
        }
    }
}

fn describe_stale_results(reasons: &IndexMap<String, String>) -> String {
    const MAX_LISTED_RESULTS: usize = 10;
    let listed = reasons.iter().take(MAX_LISTED_RESULTS).map(|(id, reason)| format!("\n  {id}: {reason}"));
    let rest = (reasons.len() > MAX_LISTED_RESULTS).then_some("\n  `plan --resume` lists the rest".to_owned());
    let lines: String = listed.chain(rest).collect();
    format!("your files have changed since {}:{lines}", format_count(reasons.len(), "paid result"))
}

impl From<ExecutionError> for Failure {
    fn from(error: ExecutionError) -> Self {
        let mut failure = Self::new(error.kind(), error.to_string());
        if let ExecutionError::StepReportedFailure { value, .. } = error {
            failure.value = Some(Box::new(value));
        }
        failure
    }
}

/// Converts an error to a [`Failure`] whose message starts with a location.
pub(crate) trait Locate<T> {
    fn with_location(self, location: impl std::fmt::Display) -> Result<T, Failure>;
}

impl<T, E: Into<Failure>> Locate<T> for Result<T, E> {
    fn with_location(self, location: impl std::fmt::Display) -> Result<T, Failure> {
        self.map_err(|error| error.into().with_location(location))
    }
}
