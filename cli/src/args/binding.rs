//! The flags that bind a Warble profile. Both programs accept them.

use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{bail, ensure};
use dw_driver::{BindingError, BindingProvider, FileSystem, SourceProvider, WarbleBinding};
use dw_runner::TransportKind;
use dw_warble::{Binding, BindingSource, BindingsDocument, Transport};

use super::paths::{remove_parent_components, resolve_program};
use crate::error::{Context, Result, format_error};

const HEADING: &str = "Binding Warble IR";

#[derive(clap::Args, Debug, Default, PartialEq)]
pub struct BindingFlags {
    /// The component to run
    #[arg(long, value_name = "ID", help_heading = HEADING)]
    component: Option<String>,

    #[command(flatten)]
    inline: InlineBindingFlags,

    /// A JSON file that binds each component, and lets them call one another (orchestrate)
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    component_bindings: Option<PathBuf>,

    /// Check context preconditions with this program's `check-context`, not the built-in evaluator
    #[arg(long, value_name = "PATH", help_heading = HEADING)]
    warble_bin: Option<PathBuf>,

    /// For each step, or on orchestrate for the whole run [default: 120000]
    #[arg(long, value_name = "MS", value_parser = parse_milliseconds, help_heading = HEADING)]
    pub timeout: Option<Duration>,
}

/// The flags that `--component-bindings` replaces.
#[derive(clap::Args, Debug, Default, PartialEq)]
struct InlineBindingFlags {
    /// The program of the MCP server, which speaks over stdio
    #[arg(long, value_name = "PATH", help_heading = HEADING)]
    server_command: Option<PathBuf>,

    /// An argument of that program; may be repeated
    #[arg(long, value_name = "ARG", help_heading = HEADING)]
    server_arg: Vec<String>,

    /// The server's name [default: setup on exec, enrich on turn, wren on orchestrate]
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    server: Option<String>,

    /// Grant a step one of the server's tools; may be repeated
    #[arg(long, value_name = "STEP=TOOL", help_heading = HEADING)]
    step_tool: Vec<String>,

    /// Fail unless this step makes a successful tool call; may be repeated
    #[arg(long, value_name = "STEP", help_heading = HEADING)]
    require_tool: Vec<String>,

    /// The model of each step whose tier has none of its own (exec, turn) [default: gpt-5.4]
    #[arg(long, value_name = "MODEL", help_heading = HEADING)]
    model: Option<String>,

    /// The model of the cheap tier; needed on orchestrate
    #[arg(long, value_name = "MODEL", help_heading = HEADING)]
    cheap_model: Option<String>,

    /// The model of the strong tier; needed on orchestrate
    #[arg(long, value_name = "MODEL", help_heading = HEADING)]
    strong_model: Option<String>,

    /// Accepted and unused, since no model orchestrates
    #[arg(long, value_name = "MODEL", help_heading = HEADING)]
    orchestrator_model: Option<String>,

    /// The context that the steps are given and preconditions are checked against
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    context: Option<PathBuf>,
}

impl BindingFlags {
    /// Validates the flags and reads the files that they name.
    pub fn to_binding(&self, transport: Option<TransportKind>, only_describes: bool) -> Result<WarbleBinding> {
        ensure!(
            self.component_bindings.is_some() || self.inline.server_command.is_some(),
            "missing --server-command, the program of the MCP server"
        );
        let transport = match require_transport(transport)? {
            TransportKind::Exec => Transport::Exec,
            TransportKind::Turn => Transport::Turn,
            TransportKind::Orchestrate => Transport::Orchestrate,
            TransportKind::Dry => bail!("Warble IR cannot be bound to the dry-run transport"),
        };
        let form = match &self.component_bindings {
            None => BindingSource::Flags(Box::new(self.inline.to_warble_flags()?)),
            Some(_) if self.inline != InlineBindingFlags::default() => {
                bail!("do not combine --component-bindings with server, tool, model or context flags")
            }
            Some(file) => {
                let text = read_flag_file("--component-bindings", file)?;
                BindingSource::File(BindingsDocument { name: file.display().to_string(), text })
            }
        };
        Ok(WarbleBinding {
            binding: Binding {
                transport,
                component: self.component.clone(),
                only_describes,
                timeout: self.timeout,
                form,
            },
            verifier_program: self.warble_bin.as_deref().map(resolve_program),
        })
    }

    /// Defers [`Self::to_binding`] until the driver has found that the workflow is Warble IR.
    pub fn to_provider(&self, transport: Option<TransportKind>) -> impl BindingProvider {
        DeferredBinding { flags: self, transport }
    }
}

struct DeferredBinding<'a> {
    flags: &'a BindingFlags,
    transport: Option<TransportKind>,
}

impl BindingProvider for DeferredBinding<'_> {
    fn resolve_binding(&self) -> Result<WarbleBinding, BindingError> {
        let binding = self.flags.to_binding(self.transport, false);
        binding.map_err(|error| BindingError::InvalidOptions(format_error(&error).into()))
    }

    fn is_explicit(&self) -> bool {
        *self.flags != BindingFlags::default()
    }
}

impl InlineBindingFlags {
    fn to_warble_flags(&self) -> Result<dw_warble::BindingFlags> {
        let command = path::absolute(self.server_command.clone().unwrap_or_default()).context("--server-command")?;
        Ok(dw_warble::BindingFlags {
            server: self.server.clone(),
            server_command: remove_parent_components(&command).to_string_lossy().into_owned(),
            server_args: self.server_arg.clone(),
            step_tools: self.step_tool.iter().map(|pair| parse_step_tool(pair)).collect::<Result<_>>()?,
            require_tool: self.require_tool.clone(),
            model: self.model.clone(),
            cheap_model: self.cheap_model.clone(),
            strong_model: self.strong_model.clone(),
            context: self.context.as_deref().map(|file| read_flag_file("--context", file)).transpose()?,
        })
    }
}

/// Warble IR has no default transport.
pub fn require_transport(transport: Option<TransportKind>) -> Result<TransportKind> {
    transport.context("missing --transport: exec, turn or orchestrate")
}

fn parse_step_tool(pair: &str) -> Result<(String, String)> {
    match pair.split('=').collect::<Vec<_>>()[..] {
        [step, tool] if !step.trim().is_empty() && !tool.trim().is_empty() => Ok((step.to_owned(), tool.to_owned())),
        _ => bail!("--step-tool must be STEP=TOOL, not `{pair}`"),
    }
}

fn read_flag_file(flag: &'static str, file: &Path) -> Result<String> {
    FileSystem.read_text(file).context(flag)
}

fn parse_milliseconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse::<f64>().ok().and_then(|count| Duration::try_from_secs_f64(count / 1000.0).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("it must be a positive number of milliseconds")
}
