//! `codex-dw resume`

use dw_runner::ResumeOptions;

use super::launch::{launch_run, print_diagnostics};
use crate::args::{BudgetFlags, LaunchFlags, PermissionFlags};
use crate::environment;
use crate::error::{Exit, Result};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw resume 1fbe2260
  codex-dw resume 1fbe2260 --refresh
  codex-dw resume 1fbe2260 --rerun review --profile large")]
pub struct Args {
    /// The run's id, or any unique start or end of it
    run: String,

    /// Use this workflow from now on, in place of the run's own
    #[arg(long, value_name = "PATH")]
    workflow: Option<String>,

    /// Run this call or phase again, though it has not changed; may be repeated
    #[arg(long, value_name = "CALL|PHASE")]
    rerun: Vec<String>,

    /// Ask again for the paid answers whose files have changed
    #[arg(long, conflicts_with = "allow_drift")]
    refresh: bool,

    #[command(flatten)]
    budget: BudgetFlags,

    #[command(flatten)]
    permissions: PermissionFlags,

    #[command(flatten)]
    launch: LaunchFlags,
}

pub fn run(Args { run, workflow, rerun, refresh, budget, permissions, launch }: Args) -> Result<Exit> {
    environment::require_outside_run("resume one")?;
    let runner = environment::create_runner()?;
    let run = runner.store().find_run(Some(&run))?;
    let options = ResumeOptions { workflow, rerun, refresh, run: budget.to_run_options(&permissions) };
    launch_run(runner.prepare_resume(&run, &options, print_diagnostics)?, &launch, None)
}
