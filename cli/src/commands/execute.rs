//! `codex-dw __execute`: the background process that `--detach` starts.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use super::launch::launch_run;
use crate::args::{CodexFlags, LaunchFlags};
use crate::environment;
use crate::error::{Context, Exit, Result};

#[derive(clap::Args)]
pub struct Args {
    run: String,

    #[command(flatten)]
    codex: CodexFlags,
}

pub fn run(args: Args) -> Result<Exit> {
    environment::require_outside_run("start another")?;
    // A new session receives no SIGHUP when the terminal closes. `setsid` fails only for a process group's leader.
    let _ = rustix::process::setsid();
    let runner = environment::create_runner()?;
    let run = runner.store().find_run(Some(&args.run))?;
    let lock = io::stdin().as_fd().try_clone_to_owned().context("cannot take over the run's lock")?;
    // No child of this process may inherit the lock.
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    let Some(prepared) = runner.prepare_detached(&run, lock.into())? else { return Ok(Exit::Done) };
    launch_run(prepared, &LaunchFlags { quiet: true, codex: args.codex, ..LaunchFlags::default() }, None)
}
