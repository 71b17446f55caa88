//! `codex-dw run`

use std::path::PathBuf;

use dw_runner::{PlanFile, TransportKind};
use serde_json::Value;

use super::launch::{launch_run, print_diagnostics};
use crate::args::{BudgetFlags, LaunchFlags, PermissionFlags, WorkflowFlags};
use crate::environment;
use crate::error::{Exit, Result};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw run review.yaml --dry-run
  codex-dw run team/review --arg path=src --profile medium
  codex-dw run --plan plan.json")]
pub struct Args {
    /// A path, or the name of a saved workflow
    #[arg(required_unless_present = "plan")]
    workflow: Option<String>,

    /// Run exactly what `plan --out` wrote to this file, or refuse and say what changed
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,

    #[command(flatten)]
    inputs: WorkflowFlags,

    #[command(flatten)]
    budget: BudgetFlags,

    #[command(flatten)]
    permissions: PermissionFlags,

    /// Make every answer up from its schema: no model, no command, no change to any repository
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    launch: LaunchFlags,
}

pub fn run(Args { mut workflow, plan, mut inputs, budget, permissions, dry_run, launch }: Args) -> Result<Exit> {
    environment::require_outside_run("start another")?;
    let mut options = budget.to_run_options(&permissions);
    let plan_file = plan.as_deref().map(PlanFile::read_file).transpose()?;
    if let Some(plan_file) = &plan_file {
        options = plan_file.complete_options(options)?;
        workflow.get_or_insert_with(|| plan_file.workflow_path().to_string_lossy().into_owned());
        inputs.cwd.get_or_insert_with(|| plan_file.working_directory().to_owned());
        if inputs.args_json.is_none() && inputs.args_file.is_none() {
            inputs.args_json = plan_file.args().map(Value::to_string);
        }
    }
    let runner = environment::create_runner()?;
    // Warble IR is bound to the real transport even in a dry run.
    let input = inputs.to_input(&runner, &workflow.unwrap_or_default(), options.transport)?;
    if dry_run {
        options.transport = Some(TransportKind::Dry);
    }
    launch_run(runner.prepare_start(&input, &options, plan_file.as_ref(), print_diagnostics)?, &launch, None)
}
