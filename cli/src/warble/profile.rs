//! Binds the Warble IR that the command line names, and prints its diagnostics in this program's line format.

use anyhow::{bail, ensure};
use dw_driver::{FileSystem, SourceProvider, sort_and_deduplicate};
use dw_ir::{Diagnostic, Sources};
use dw_planner::{Options, Plan};
use dw_runner::{TransportKind, get_capabilities, run_context_verifier};
use dw_warble::{BindingSource, PreparedProfile};

use super::{Cli, Command};
use crate::args::require_transport;
use crate::error::{Context, Result};
use crate::render::diagnostics::Record;
use crate::render::terminal;

/// A profile that is bound and satisfies the rules of the target.
pub(super) struct BoundProfile {
    pub transport: TransportKind,
    pub prepared: PreparedProfile,
    sources: Sources,
}

impl BoundProfile {
    pub fn load(cli: &Cli) -> Result<Self> {
        let path = cli.ir.as_deref().context("missing <IR>, the path of an ir.json")?;
        let transport = cli.transport.map(Into::into);
        let only_describes = matches!(cli.command, Command::Manifest | Command::Describe);
        let binding = cli.binding.to_binding(transport, only_describes)?;
        let transport = require_transport(transport)?;
        ensure!(
            !matches!(binding.binding.form, BindingSource::File(_)) || transport == TransportKind::Orchestrate,
            "--component-bindings needs --transport orchestrate"
        );
        let (mut sources, mut diagnostics) = (Sources::default(), Vec::new());
        sources.add(path.to_string_lossy(), FileSystem.read_text(path)?);
        let prepared = binding.prepare_profile(Some(&run_context_verifier), &mut sources, &mut diagnostics);
        Ok(Self { prepared: report_diagnostics(prepared, diagnostics, &sources)?, transport, sources })
    }

    pub fn create_plan(&self, args: Option<serde_json::Value>) -> Result<Plan> {
        let mut diagnostics = Vec::new();
        let options = Options { args, backend: Some(get_capabilities(self.transport)), ..Options::default() };
        let plan = dw_planner::check(self.prepared.lower_workflow(&mut diagnostics), &options, &mut diagnostics);
        report_diagnostics(plan, diagnostics, &self.sources)
    }
}

/// Prints the warnings if there is a `value`, and otherwise fails with the errors. Callers parse the output, in which
/// each diagnostic is one line that starts with its severity.
fn report_diagnostics<T>(value: Option<T>, mut diagnostics: Vec<Diagnostic>, sources: &Sources) -> Result<T> {
    diagnostics.retain(|diagnostic| value.is_some() || diagnostic.is_error());
    sort_and_deduplicate(&mut diagnostics);
    let records = Record::from_diagnostics(&diagnostics, sources);
    let lines: Vec<_> = records.iter().map(|record| record.format_line().replace('\n', "\\n")).collect();
    let Some(value) = value else { bail!(lines.join("\nerror: ")) };
    for warning in &lines {
        terminal::print_stderr(&format!("warning: {}", terminal::escape_control_characters(warning)));
    }
    Ok(value)
}
