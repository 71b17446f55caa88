//! `codex-dw approve` and `codex-dw reject`

use crate::environment;
use crate::error::{Exit, Result};
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw approve 1fbe2260 ship && codex-dw resume 1fbe2260
  codex-dw reject 1fbe2260 ship")]
pub struct Args {
    /// The run's id, or any unique start or end of it
    run: String,

    /// The approval phase that the run is waiting at
    phase: String,
}

pub fn run(Args { run, phase: gate }: Args, approved: bool) -> Result<Exit> {
    environment::require_outside_run("answer an approval")?;
    let runner = environment::create_runner()?;
    let run = runner.store().find_run(Some(&run))?;
    let text = if approved {
        format!("approved {gate}: {}\nTo go on: codex-dw resume {}", runner.approve_gate(&run, &gate)?, run.id())
    } else {
        format!("rejected {gate}: {}", runner.reject_gate(&run, &gate)?)
    };
    terminal::print_line(&terminal::escape_control_characters(&text)).map(|()| Exit::Done)
}
