//! The command line of `warble-codex-local`.
//!
//! Existing callers put flags in any position and pass the same flags to every command, so all commands share one set.

mod dispatch;
mod models;
mod profile;
mod session;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use clap::Parser;
use dw_codex::CodexProcessConfig;
use dw_warble_backend::DedicatedHome;

use self::profile::BoundProfile;
use crate::args::paths::{remove_parent_components, resolve_program};
use crate::args::{BindingFlags, TransportChoice, parse_command_line};
use crate::environment;
use crate::error::{Context, Exit, Result, format_error};
use crate::render::terminal;

/// Added to the RPC timeout, so that a step's timeout, whose message is more specific, expires first.
const RPC_MARGIN: Duration = Duration::from_secs(1);

/// Run the components of a compiled Warble profile on the Codex CLI, with MCP tools only
#[derive(Parser)]
#[command(
    name = "warble-codex-local",
    version,
    args_override_self = true,
    override_usage = "warble-codex-local <dispatch|manifest|describe|session> <IR> [REQUEST] [OPTIONS]
       warble-codex-local list-models [OPTIONS]",
    after_help = "Examples:
  warble-codex-local manifest ir.json --transport exec --server-command ./server
  warble-codex-local dispatch ir.json 'a sea story' --transport exec --component recommend \\
      --server-command ./server --step-tool pick_shelf=list_shelves --step-tool choose=find_books
  warble-codex-local dispatch ir.json 'the sea' --transport orchestrate --component window \\
      --component-bindings bindings.json --codex-home ~/.codex-warble --stream-json"
)]
struct Cli {
    command: Command,

    /// The ir.json that `warble compile` wrote
    ir: Option<PathBuf>,

    /// What to ask the component (dispatch)
    request: Option<String>,

    #[arg(hide = true, value_name = "SURPLUS")]
    extra_arguments: Vec<String>,

    /// How steps reach Codex
    #[arg(long, value_enum)]
    transport: Option<TransportChoice>,

    /// Codex's working directory [default: the current one]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,

    /// A Codex home that is logged in and has no config.toml or AGENTS.md; needed to run a step, except on exec
    #[arg(long, value_name = "DIR")]
    codex_home: Option<PathBuf>,

    /// The Codex CLI to run [default: codex on PATH]
    #[arg(long, value_name = "PATH")]
    codex_bin: Option<PathBuf>,

    /// Write the document to a file instead of standard output (manifest, describe)
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Print an event a line, as it happens, instead of the final text (dispatch)
    #[arg(long)]
    stream_json: bool,

    /// The step that the session is bound to, if the component has several (session)
    #[arg(long, value_name = "NAME")]
    step: Option<String>,

    #[command(flatten)]
    binding: BindingFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Command {
    /// Run a component on a request, and print its result
    Dispatch,
    /// Print each step's model and tools, and what is enforced
    Manifest,
    /// Print a summary of the manifest
    Describe,
    /// Keep a thread for one step, and take operations on it as JSON lines on standard input
    Session,
    /// Print the models that Codex offers
    ListModels,
}

/// Runs `warble-codex-local` with the process's arguments, and prints any error to standard error.
pub fn main() -> ExitCode {
    let cli = match parse_command_line::<Cli>() {
        Ok(cli) => cli,
        Err(exit) => return exit.into(),
    };
    let result = cli.run().inspect_err(|error| {
        terminal::print_stderr(&format!("error: {}", terminal::escape_control_characters(&format_error(error))));
    });
    result.unwrap_or(Exit::Failed).into()
}

impl Cli {
    fn run(&self) -> Result<Exit> {
        match self.command {
            Command::Dispatch => dispatch::run(self, &BoundProfile::load(self)?),
            Command::Manifest => self.write_document(&BoundProfile::load(self)?.prepared.build_manifest()),
            Command::Describe => self.write_document(&BoundProfile::load(self)?.prepared.build_description()),
            Command::Session => session::run(self, &BoundProfile::load(self)?),
            Command::ListModels => models::run(self),
        }
    }

    fn write_document(&self, document: &serde_json::Value) -> Result<Exit> {
        match &self.out {
            Some(out) => {
                std::fs::write(out, format!("{document:#}\n")).with_context(|| format!("--out {}", out.display()))?
            }
            None => terminal::print_json(document)?,
        }
        Ok(Exit::Done)
    }

    fn resolve_project(&self) -> Result<PathBuf> {
        let project = std::path::absolute(self.project.as_deref().unwrap_or(Path::new("."))).context("--project")?;
        let project = remove_parent_components(&project);
        ensure!(project.is_dir(), "--project {}: not a directory", project.display());
        Ok(project)
    }

    fn open_dedicated_home(&self) -> Result<DedicatedHome> {
        let home = self.codex_home.as_deref();
        let home = home.context("missing --codex-home, a Codex home that is logged in and has no config.toml")?;
        let opened = DedicatedHome::open(home, &environment::get_codex_home()?, &self.resolve_project()?);
        opened.map_err(|failure| anyhow!("--codex-home {failure}"))
    }

    /// The configuration is isolated, so no Codex process of this program receives a billing variable.
    fn create_codex_config(&self, timeout: Duration) -> CodexProcessConfig {
        let program = self.codex_bin.as_deref().map_or_else(|| "codex".into(), resolve_program);
        CodexProcessConfig {
            is_isolated: true,
            client_name: "warble_codex_local",
            rpc_timeout: timeout.saturating_add(RPC_MARGIN),
            ..environment::create_codex_config(&program)
        }
    }
}

/// Ignores a write error, because the work continues after standard output is closed.
fn print_event(event: serde_json::Value) {
    let _ = terminal::print_json_text(&event.to_string());
}
