//! `codex-dw diff`

use std::io::{self, IsTerminal};

use dw_git::DiffFormat;

use crate::environment;
use crate::error::{Exit, Result};
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw diff --stat
  codex-dw diff 1fbe2260 | git apply")]
pub struct Args {
    /// The run's id, or any unique start or end of it [default: the newest run]
    run: Option<String>,

    /// Show only how much each file changed
    #[arg(long)]
    stat: bool,

    /// Show only which files were added, changed, renamed or deleted
    #[arg(long, conflicts_with = "stat")]
    name_status: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let state = environment::create_runner()?.store().find_run(args.run.as_deref())?.read_state()?;
    let Some(git) = state.git.as_ref().filter(|git| git.has_changes()) else {
        terminal::print_stderr(&format!("run {} has integrated no change", state.id));
        return Ok(Exit::Done);
    };
    let is_terminal = io::stdout().is_terminal();
    let diff = git.compute_diff(match args {
        Args { stat: true, .. } => DiffFormat::Stat,
        Args { name_status: true, .. } => DiffFormat::Names,
        _ if is_terminal => DiffFormat::Text,
        _ => DiffFormat::Patch,
    })?;
    // A piped patch keeps its exact bytes. A model wrote them, so control characters are escaped on a terminal.
    if is_terminal {
        terminal::print_bytes(terminal::escape_control_characters(&String::from_utf8_lossy(&diff)).as_bytes())?;
    } else {
        terminal::print_bytes(&diff)?;
    }
    Ok(Exit::Done)
}
