//! The library API: compile, plan, run and manage workflows.
//!
//! A [`Runner`] manages the runs in one state directory. This crate reads no environment variable, installs no signal
//! handler and prints nothing: the caller supplies the state directory and an [`ExecutionContext`].
//!
//! | Task | Function |
//! |---|---|
//! | Validate or plan | [`compile_workflow`], [`PlanFile`] |
//! | Start | [`Runner::prepare_start`], then [`PreparedRun::execute`] or [`PreparedRun::detach`] |
//! | Resume | [`Runner::prepare_resume`], then the same; [`Runner::preview_resume`] predicts it |
//! | Continue a detached run in its own process | [`Runner::prepare_detached`], then [`PreparedRun::execute`] |
//! | Answer an approval | [`Runner::approve_gate`], [`Runner::reject_gate`] |
//! | Stop, clean, prune | [`Runner::stop_run`], [`Runner::clean_run`], [`Runner::prune_runs`] |
//! | Read stored runs | [`Runner::store`] |
//!
//! Synchronous functions block, and those that compile must not be called from asynchronous code. Futures are not
//! `Send`, and need a current-thread Tokio runtime with a `LocalSet`, which [`block_on`] provides.
//!
//! # Example
//!
//! Compile a workflow from memory, inspect its plan, and dry-run it.
//!
//! ```
//! use dw_runner::{
//!     CodexProcessConfig, ExecutionContext, MemoryFiles, RunOptions, Runner, TransportKind, WorkflowInput, block_on,
//! };
//!
//! const WORKFLOW: &str = r#"
//! apiVersion: codex.openai.com/v1alpha1
//! kind: Workflow
//! metadata: { name: review, description: Reviews one path. }
//! argsSchema:
//!   type: object
//!   required: [path]
//!   properties: { path: { type: string } }
//! phases:
//!   - id: review
//!     type: agent
//!     agent:
//!       id: read
//!       prompt: "Review {{args.path}}."
//!       outputSchema:
//!         type: object
//!         additionalProperties: false
//!         required: [verdict]
//!         properties: { verdict: { type: string, enum: [approved] } }
//! "#;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let directory = tempfile::tempdir()?;
//! let runner = Runner::new(directory.path().join("state"));
//!
//! let entry = directory.path().join("review.yaml");
//! let files = MemoryFiles::default().with_file(&entry, WORKFLOW);
//! let mut input = WorkflowInput::new(&files, entry, directory.path().to_owned());
//! input.arguments.assignments.push("path=src".to_owned());
//! let options = RunOptions { transport: Some(TransportKind::Dry), ..RunOptions::default() };
//!
//! let prepared = runner.prepare_start(&input, &options, None, |compilation| {
//!     assert!(compilation.diagnostics.is_empty(), "{:?}", compilation.diagnostics);
//! })?;
//! assert_eq!(prepared.plan().calls().max, Some(1));
//!
//! // A dry run generates each answer from its schema, and never starts Codex.
//! let context = ExecutionContext::new(CodexProcessConfig::new("codex", []));
//! let finished = block_on(prepared.execute(context))??;
//! assert_eq!(finished.outcome?, serde_json::json!({ "verdict": "approved" }));
//! assert_eq!(runner.store().list_runs()?[0].id(), finished.state.id);
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod approval;
mod backend;
mod clean;
mod compile;
mod context_verifier;
mod detached;
mod error;
mod execution;
mod options;
mod plan_file;
mod prune;
mod resume;
mod runner;
mod runtime;
mod script;
mod start;
mod stop;

pub use backend::{create_backend, get_capabilities};
pub use compile::{CompileMode, compile_snapshot, compile_workflow, take_plan};
pub use context_verifier::run_context_verifier;
pub use dw_agent::CancellationToken;
pub use dw_codex::CodexProcessConfig;
pub use dw_driver::{Compilation, FileSystem, MemoryFiles, SourceProvider};
pub use dw_executor::{ResumePreview, RunObserver};
pub use dw_git::{CleanMode, CleanReport};
pub use dw_journal::{StalePolicy, TransportKind};
pub use error::RunnerError;
pub use execution::{ExecutionContext, FinishedRun, PreparedRun};
pub use options::{ResumeOptions, RunOptions, WorkflowInput};
pub use plan_file::{PlanFile, PlanFileError};
pub use prune::{PruneOptions, PruneOutcome};
pub use resume::PreviewedResume;
pub use runner::Runner;
pub use runtime::block_on;
pub use script::{create_script_engine, resolve_meta};
