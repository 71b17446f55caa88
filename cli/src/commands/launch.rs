//! Executes or detaches a prepared run, with signal handling, progress output and the final summary.

use std::env;
use std::process::Command;
use std::rc::Rc;

use dw_journal::RunState;
use dw_runner::{Compilation, ExecutionContext, PreparedRun};
use serde_json::json;

use crate::args::LaunchFlags;
use crate::environment;
use crate::error::{Context, Exit, Result};
use crate::render::disclosure::{Disclosure, format_disclosure};
use crate::render::outcome::print_outcome;
use crate::render::progress::Progress;
use crate::render::{diagnostics, terminal};
use crate::runtime::{block_on, cancel_on_signals};

pub(super) fn print_diagnostics(compilation: &Compilation) {
    diagnostics::print_diagnostics(&compilation.diagnostics, &compilation.sources);
}

pub(super) fn launch_run(run: PreparedRun, flags: &LaunchFlags, disclosure: Option<&Disclosure>) -> Result<Exit> {
    block_on(async {
        if flags.detach { detach_run(run, flags).await } else { execute_run(run, flags, disclosure).await }
    })
}

async fn execute_run(run: PreparedRun, flags: &LaunchFlags, disclosure: Option<&Disclosure>) -> Result<Exit> {
    let progress = Rc::new(Progress::new(flags.quiet));
    let print_disclosure = |state: &RunState| {
        if let Some(disclosure) = disclosure {
            terminal::print_stderr(&format_disclosure(&disclosure.describe_request(state)));
        }
    };
    let context = ExecutionContext {
        codex: environment::create_codex_config(&flags.codex.resolve_program()),
        cancel: cancel_on_signals()?,
        observer: progress.clone(),
        reviewer_session: environment::get_codex_thread_id(),
        on_start: Some(&print_disclosure),
        on_finish: Some(&|| progress.clear_live_view()),
    };
    print_outcome(&run.execute(context).await?, flags.json, disclosure)
}

async fn detach_run(run: PreparedRun, flags: &LaunchFlags) -> Result<Exit> {
    let executable = env::current_exe().context("cannot find this program")?;
    let codex_program = flags.codex.resolve_program();
    let create_command = |run_id: &str| {
        let mut command = Command::new(executable);
        command.args(["__execute", run_id, "--codex-bin"]).arg(&codex_program);
        command
    };
    let codex = environment::create_codex_config(&codex_program);
    let run_id = run.detach(codex, &cancel_on_signals()?, create_command).await?;
    terminal::print_json(&json!({ "id": run_id, "status": "pending", "detached": true }))?;
    Ok(Exit::Done)
}
