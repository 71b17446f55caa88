//! `codex-dw inspect`

use anyhow::anyhow;
use dw_ir::message_format;
use dw_journal::RunContents;

use crate::environment;
use crate::error::{Exit, Result};
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw inspect
  codex-dw inspect 1fbe2260 review/inspect.api")]
pub struct Args {
    /// The run's id, or any unique start or end of it [default: the newest run]
    run: Option<String>,

    /// Print only this call, command or gate
    call: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let run = environment::create_runner()?.store().find_run(args.run.as_deref())?;
    let create_missing_call_error = |call: &str, known_ids: Vec<&String>| {
        let hint = message_format::suggest_name(call, known_ids.into_iter().map(String::as_str));
        let hint = hint.map_or_default(|help| format!("; {help}"));
        anyhow!("run {} has no call `{call}`{hint}", run.id())
    };
    match (run.read_contents()?, &args.call) {
        (RunContents::Native(state), None) => terminal::print_json(&state),
        (RunContents::Foreign(state), None) => terminal::print_json(&state),
        (RunContents::Native(state), Some(id)) => {
            match (state.calls.get(id), state.commands.get(id), state.approvals.get(id)) {
                (Some(call), ..) => terminal::print_json(call),
                (_, Some(command), _) => terminal::print_json(command),
                (.., Some(gate)) => terminal::print_json(gate),
                _ => Err(create_missing_call_error(id, state.calls.keys().chain(state.commands.keys()).collect())),
            }
        }
        (RunContents::Foreign(state), Some(id)) => {
            terminal::print_json(state["calls"].get(id).ok_or_else(|| create_missing_call_error(id, Vec::new()))?)
        }
    }
    .map(|()| Exit::Done)
}
