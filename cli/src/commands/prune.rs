//! `codex-dw prune`

use std::time::Duration;

use dw_runner::{PruneOptions, PruneOutcome};

use crate::environment;
use crate::error::{Exit, Result};
use crate::render::terminal;

const DEFAULT_AGE: Duration = Duration::from_hours(30 * 24);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw prune --older-than 7d --dry-run
  codex-dw prune --keep 20")]
pub struct Args {
    /// Remove runs that have not changed for this long [default: 30d, unless --keep is given]
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,

    /// Keep this many of the newest runs, however old
    #[arg(long, value_name = "N")]
    keep: Option<usize>,

    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let options = PruneOptions {
        min_age: args.older_than.unwrap_or(if args.keep.is_some() { Duration::ZERO } else { DEFAULT_AGE }),
        keep_count: args.keep.unwrap_or(0),
        dry_run: args.dry_run,
    };
    let verb = if args.dry_run { "would remove" } else { "removed" };
    let mut removed_count = 0;
    let runner = environment::create_runner()?;
    for PruneOutcome { run_id, result } in runner.prune_runs(options)? {
        removed_count += usize::from(result.is_ok());
        let line = match result {
            Ok(refs) if refs.is_empty() => format!("{verb} {run_id}"),
            Ok(_) => format!("{verb} {run_id}; its recovery refs stay in the repository, under refs/codex-dw/{run_id}"),
            Err(error) => format!("kept {run_id}: {error}"),
        };
        terminal::print_line(&terminal::escape_control_characters(&line))?;
    }
    terminal::print_line(&format!("{verb} {removed_count} in all")).map(|()| Exit::Done)
}
