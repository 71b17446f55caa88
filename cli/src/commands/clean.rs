//! `codex-dw clean`

use dw_runner::CleanMode;
use serde_json::json;

use crate::environment;
use crate::error::{Exit, Result};
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = "The integration branch and the run's records are always kept.

Examples:
  codex-dw clean 1fbe2260
  codex-dw clean 1fbe2260 --force")]
pub struct Args {
    /// The run's id, or any unique start or end of it
    run: String,

    /// Also remove uncommitted edits, commits that are not integrated, and recovery refs
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let runner = environment::create_runner()?;
    let run = runner.store().find_run(Some(&args.run))?;
    match runner.clean_run(&run, if args.force { CleanMode::Force } else { CleanMode::Safe })? {
        Some(report) => terminal::print_json(&report)?,
        None => terminal::print_json(&json!({ "message": format!("run {} has no worktrees or branches", run.id()) }))?,
    }
    Ok(Exit::Done)
}
