//! The errors of the library API. A run that starts and then fails is not one: see
//! [`FinishedRun::outcome`](crate::FinishedRun::outcome).

use std::io;
use std::path::PathBuf;

use dw_driver::{CompileError, FindError, format_diagnostic_counts};
use dw_ir::{Diagnostic, Failure};
use dw_journal::StoreError;

use crate::plan_file::PlanFileError;

/// Why an operation on a run was refused or could not complete. Each message includes the message of its source.
#[derive(Debug, thiserror::Error)]
pub enum RunnerError {
    /// A stored run cannot be found, locked, read or created.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A workflow reference matches no file.
    #[error(transparent)]
    Find(#[from] FindError),
    /// Compilation ended before the checker ran.
    #[error(transparent)]
    Compile(#[from] CompileError),
    /// The workflow has errors.
    #[error("{} has {}", path.display(), format_diagnostic_counts(diagnostics))]
    InvalidWorkflow {
        /// The entry file.
        path: PathBuf,
        /// The errors and the warnings.
        diagnostics: Vec<Diagnostic>,
    },
    /// The run differs from its plan file.
    #[error(transparent)]
    PlanFile(#[from] PlanFileError),
    /// This working directory or entry file cannot be stored in a journal.
    #[error("{}: a run cannot use a path that is not UTF-8; rename it", .0.display())]
    NonUtf8Path(PathBuf),
    /// The run's base or snapshot cannot be determined, or the state of the checkout does not permit writers.
    #[error(transparent)]
    Precondition(Failure),
    /// Codex is missing, too old or logged out.
    #[error(transparent)]
    BackendNotReady(Failure),
    /// The cancellation token fired before the run was created or resumed.
    #[error("interrupted")]
    Cancelled,
    /// The journal cannot be written.
    #[error(transparent)]
    JournalWrite(Failure),
    /// The Tokio runtime cannot be created.
    #[error("cannot start the asynchronous runtime: {0}")]
    Runtime(#[source] io::Error),
    /// The process of a detached run cannot be spawned.
    #[error("cannot start the runner of {run_id}: {source}")]
    Spawn {
        /// The run, which is stored and can be resumed.
        run_id: String,
        /// The operating system's error.
        source: io::Error,
    },
    /// A resume names a transport for the dry run with this id.
    #[error("{0} is a dry run and its answers are made up; start a new run")]
    TransportForDryRun(String),
    /// A resume selects the dry-run transport for the real run with this id.
    #[error("run {0} has real answers, so it cannot be resumed as a dry run")]
    DryResume(String),
    /// A resumed run has this working directory, which does not exist.
    #[error("the run's working directory, {}, does not exist", .0.display())]
    MissingWorkingDirectory(PathBuf),
    /// A resume lowers the call budget below the number of calls already made.
    #[error("run {run_id} has made {calls_used} calls, which is more than a budget (maxAgents) of {max_calls} allows")]
    BudgetBelowUsage {
        /// The run.
        run_id: String,
        /// The calls of all earlier executions.
        calls_used: u32,
        /// The new budget.
        max_calls: u32,
    },
    /// A name in [`ResumeOptions::rerun`](crate::ResumeOptions::rerun) matches no stored work.
    #[error(
        "--rerun {name}: run {run_id} has no such call, and no such phase with work in it{}",
        hint.as_ref().map_or_default(|hint| format!("; {hint}"))
    )]
    UnknownRerunTarget {
        /// The run.
        run_id: String,
        /// The call or phase.
        name: String,
        /// A sentence that suggests a similar name.
        hint: Option<String>,
    },
    /// The run has no approval request with this id.
    #[error(
        "run {run_id} has not asked for approval at `{gate}`{}",
        pending_gate.as_ref().map_or_default(|gate| format!("; it is waiting at `{gate}`"))
    )]
    UnknownGate {
        /// The run.
        run_id: String,
        /// The id that was given.
        gate: String,
        /// The first approval that the run is waiting for.
        pending_gate: Option<String>,
    },
    /// The approval cannot be rejected, because the run has continued past it.
    #[error("run {run_id} has already passed `{gate}`")]
    GatePassed {
        /// The run.
        run_id: String,
        /// The approval's id.
        gate: String,
    },
    /// The run's worktrees or branches cannot be inspected or removed.
    #[error(transparent)]
    Clean(Failure),
    /// Pruning the run with this id would lose edits or commits.
    #[error("it has work that is not integrated; `codex-dw clean {0} --force` drops that")]
    UnintegratedWork(String),
    /// A pruned run's directory cannot be removed.
    #[error("cannot remove {}: {source}", path.display())]
    RemoveDirectory {
        /// The directory.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
}
