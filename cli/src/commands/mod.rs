//! The command line of `codex-dw`. Each subcommand has a module that holds its flags and its `run`.

mod approval;
mod clean;
mod completions;
mod diff;
mod doctor;
mod events;
mod execute;
mod explain;
mod inspect;
mod launch;
mod leaf;
mod list;
mod new;
mod plan;
mod prune;
mod report;
mod resume;
mod run;
mod schema;
mod skill;
mod status;
mod stop;
mod types;
mod validate;

use std::process::ExitCode;

use clap::Parser;

use crate::args::parse_command_line;
use crate::error::{Exit, Result, format_error};
use crate::render::terminal;

/// Compile, check and run multi-agent workflows on the Codex CLI
#[derive(Parser)]
#[command(name = "codex-dw", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Trace what happens on standard error; twice for more
    #[arg(short = 'v', long = "trace", global = true, action = clap::ArgAction::Count)]
    trace: u8,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a workflow to start from
    New(new::Args),
    /// Find the mistakes in workflows, without running anything
    Validate(validate::Args),
    /// Show what a run would do and cost, without running anything
    Plan(plan::Args),
    /// Check a workflow, then run it
    Run(run::Args),
    /// Go on with a run, reusing every call that has not changed
    Resume(resume::Args),
    /// Show how a run stands
    Status(status::Args),
    /// Print a run's whole state, or one call's record
    Inspect(inspect::Args),
    /// Write one HTML page about a run
    Report(report::Args),
    /// Stop a run, keeping its finished calls
    Stop(stop::Args),
    /// Let a run pass the gate that it is waiting at
    Approve(approval::Args),
    /// Refuse the gate that a run is waiting at
    Reject(approval::Args),
    /// List the runs, newest first
    List(list::Args),
    /// Print a run's journal, one JSON object a line
    Events(events::Args),
    /// Show what a run has changed in the repository
    Diff(diff::Args),
    /// Remove a run's worktrees and task branches, except those with work that is not integrated
    Clean(clean::Args),
    /// Remove old runs, except those with work that is not integrated
    Prune(prune::Args),
    /// Check Codex, its login and sandbox, Git and the state directory
    Doctor(doctor::Args),
    /// Run one call on a pinned model, as the skill's fallback does
    Leaf(leaf::Args),
    /// Install the skill that teaches Codex to use this tool
    Skill(skill::Args),
    /// Explain a diagnostic, or list them all
    Explain(explain::Args),
    /// Print the JSON Schema of a workflow file, for editors
    Schema(schema::Args),
    /// Print the type declarations for TypeScript workflows
    Types(types::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    #[command(name = "__execute", hide = true)]
    Execute(execute::Args),
}

impl Command {
    fn run(self) -> Result<Exit> {
        match self {
            Self::New(args) => new::run(args),
            Self::Validate(args) => validate::run(args),
            Self::Plan(args) => plan::run(args),
            Self::Run(args) => run::run(args),
            Self::Resume(args) => resume::run(args),
            Self::Status(args) => status::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Report(args) => report::run(args),
            Self::Stop(args) => stop::run(args),
            Self::Approve(args) => approval::run(args, true),
            Self::Reject(args) => approval::run(args, false),
            Self::List(args) => list::run(args),
            Self::Events(args) => events::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Clean(args) => clean::run(args),
            Self::Prune(args) => prune::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Leaf(args) => leaf::run(args),
            Self::Skill(args) => skill::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Schema(args) => schema::run(args),
            Self::Types(args) => types::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Execute(args) => execute::run(args),
        }
    }
}

/// Runs `codex-dw` with the process's arguments, and prints any error to standard error.
pub fn main() -> ExitCode {
    let cli = match parse_command_line::<Cli>() {
        Ok(cli) => cli,
        Err(exit) => return exit.into(),
    };
    terminal::start_tracing(cli.trace);
    let result = cli.command.run().inspect_err(|error| terminal::print_error(&format_error(error)));
    result.unwrap_or(Exit::Failed).into()
}
