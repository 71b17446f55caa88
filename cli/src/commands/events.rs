//! `codex-dw events`

use super::status::POLL_INTERVAL;
use crate::environment;
use crate::error::{Exit, Result};
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = "Example:
  codex-dw events --follow | jq -r 'select(.type == \"agent.completed\").callId'")]
pub struct Args {
    /// The run's id, or any unique start or end of it [default: the newest run]
    run: Option<String>,

    /// Keep printing until the run ends
    #[arg(long, short)]
    follow: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let run = environment::create_runner()?.store().find_run(args.run.as_deref())?;
    let mut reader = run.open_reader()?;
    loop {
        // The status is read before the records, so that the last pass includes the final record.
        let is_last_pass = !args.follow || run.read_listing()?.summary.status.is_terminal();
        while let Some(line) = reader.read_line()? {
            terminal::print_json_text(&String::from_utf8_lossy(&line))?;
        }
        if is_last_pass || terminal::is_stdout_closed() {
            return Ok(Exit::Done);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}
