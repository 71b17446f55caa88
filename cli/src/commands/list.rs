//! `codex-dw list`

use dw_journal::Listing;

use crate::environment;
use crate::error::{Exit, Result};
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = "Example:
  codex-dw list --limit 10")]
pub struct Args {
    /// Show only this many of the newest runs
    #[arg(long, value_name = "N")]
    limit: Option<usize>,

    /// Print a JSON array of summaries
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let runs = environment::create_runner()?.store().list_runs()?;
    let report_skipped = |error: dw_journal::StoreError| {
        terminal::print_stderr(&terminal::escape_control_characters(&format!("codex-dw: skipped: {error}")))
    };
    let readable = runs.iter().filter_map(|run| run.read_listing().map_err(report_skipped).ok());
    let listings: Vec<_> = readable.take(args.limit.unwrap_or(usize::MAX)).collect();
    if args.json {
        terminal::print_json(&listings)?;
    } else if listings.is_empty() {
        terminal::print_stderr("There are no runs yet.");
    } else {
        let heading = format_row(["RUN", "STATUS", "CALLS", "TOKENS", "WORKFLOW"]);
        let rows: Vec<_> = [heading].into_iter().chain(listings.iter().map(format_listing)).collect();
        terminal::print_line(&terminal::escape_control_characters(&rows.join("\n")))?;
    }
    Ok(Exit::Done)
}

fn format_listing(Listing { summary, name, foreign, .. }: &Listing) -> String {
    let annotation = match summary.stop_reason {
        _ if summary.dry_run => " (dry run)",
        _ if *foreign => " (TypeScript codex-dw)",
        Some(dw_ir::PauseReason::Approval) => " (awaiting approval)",
        Some(_) => " (paused)",
        None => "",
    };
    let calls = format!("{}/{}", summary.calls.completed, summary.calls.total);
    format_row([
        &summary.id,
        summary.status.name(),
        &calls,
        &summary.tokens.to_string(),
        &format!("{name}{annotation}"),
    ])
}

fn format_row([id, status, calls, tokens, workflow]: [&str; 5]) -> String {
    format!("{id:<33}  {status:<9}  {calls:>9}  {tokens:>9}  {workflow}")
}
