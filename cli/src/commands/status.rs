//! `codex-dw status`

use std::time::{Duration, Instant};

use dw_journal::{JournalReader, RunState, StoredRun, Summary};
use dw_runner::RunObserver;

use crate::environment;
use crate::error::{Exit, Result};
use crate::render::progress::Progress;
use crate::render::{summary, terminal};

pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(100);
const REPRINT_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw status
  codex-dw status 1fbe2260 --watch")]
pub struct Args {
    /// The run's id, or any unique start or end of it [default: the newest run]
    run: Option<String>,

    /// Print the summary as JSON
    #[arg(long)]
    json: bool,

    /// Follow the run until it ends
    #[arg(long)]
    watch: bool,

    /// With --watch, show no progress
    #[arg(long, short)]
    quiet: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let run = environment::create_runner()?.store().find_run(args.run.as_deref())?;
    let mut summary = run.read_listing()?.summary;
    if args.watch && !summary.status.is_terminal() {
        summary = watch_run(&run, &args)?;
    }
    print_summary(&summary, args.json).map(|()| Exit::Done)
}

fn print_summary(summary: &Summary, as_json: bool) -> Result<()> {
    if as_json { terminal::print_json(summary) } else { terminal::print_line(&summary::format_summary(summary)) }
}

/// Returns the run's final summary. With no live view, prints the current summary once a second until the run ends.
fn watch_run(run: &StoredRun, args: &Args) -> Result<Summary> {
    let progress = Progress::new(args.quiet || args.json);
    let mut reader = run.open_reader()?;
    let mut state = reader.read_initial_state()?;
    if let Some(state) = &mut state {
        apply_new_records(&mut reader, state, |record, _| progress.apply_record(record))?;
    }
    let mut printed_at: Option<Instant> = None;
    loop {
        let summary = run.read_listing()?.summary;
        if let Some(state) = &mut state {
            apply_new_records(&mut reader, state, |record, state| progress.on_record(record, state))?;
            progress.on_tick(state);
        }
        if summary.status.is_terminal() || terminal::is_stdout_closed() {
            progress.clear_live_view();
            return Ok(summary);
        }
        if !(progress.is_live() && state.is_some()) && printed_at.is_none_or(|time| time.elapsed() >= REPRINT_INTERVAL)
        {
            print_summary(&summary, args.json)?;
            printed_at = Some(Instant::now());
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

fn apply_new_records(
    reader: &mut JournalReader,
    state: &mut RunState,
    on_record: impl Fn(&dw_journal::Record, &RunState),
) -> Result<()> {
    while let Some(record) = reader.read_record()? {
        state.apply_record(&record);
        on_record(&record, state);
    }
    Ok(())
}
