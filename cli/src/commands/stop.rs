//! `codex-dw stop`

use crate::environment;
use crate::error::{Exit, Result};
use crate::render::{summary, terminal};

#[derive(clap::Args)]
#[command(after_help = "Example:
  codex-dw stop 1fbe2260")]
pub struct Args {
    /// The run's id, or any unique start or end of it
    run: String,
}

pub fn run(args: Args) -> Result<Exit> {
    let runner = environment::create_runner()?;
    let summary = runner.stop_run(&runner.store().find_run(Some(&args.run))?)?;
    terminal::print_line(&summary::format_summary(&summary)).map(|()| Exit::Done)
}
