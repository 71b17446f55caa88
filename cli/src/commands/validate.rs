//! `codex-dw validate`

use std::path::PathBuf;

use dw_driver::{Compilation, CompileError, Language};
use dw_runner::{CompileMode, compile_workflow};
use serde::Serialize;

use super::launch::print_diagnostics;
use crate::args::{BudgetFlags, PermissionFlags, TransportChoice, WorkflowFlags};
use crate::environment;
use crate::error::{Exit, Result, format_error};
use crate::render::diagnostics::{self, Record};
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw validate review.yaml
  codex-dw validate team/review --arg path=src --profile medium
  codex-dw validate .codex/dynamic-workflows/*.yaml --deny-warnings --format github")]
pub struct Args {
    /// Paths, or the names of saved workflows
    #[arg(required = true, value_name = "WORKFLOW")]
    workflows: Vec<String>,

    #[command(flatten)]
    inputs: WorkflowFlags,

    #[command(flatten)]
    budget: BudgetFlags,

    /// Check that this transport can run the workflow; needed for Warble IR
    #[arg(long, value_enum)]
    transport: Option<TransportChoice>,

    /// Fail on a warning too
    #[arg(long)]
    deny_warnings: bool,

    #[arg(long, value_enum, default_value_t = Format::Human)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Diagnostics with their source lines on standard error, and the verdict as JSON if all is well
    Human,
    /// The verdict with its diagnostics, valid or not; an array of them for several workflows
    Json,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Serialize)]
struct ValidationResult {
    valid: bool,
    path: PathBuf,
    kind: Option<Language>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diagnostics: Option<Vec<Record>>,
}

pub fn run(args: Args) -> Result<Exit> {
    let results = args.workflows.iter().map(|workflow| args.validate_workflow(workflow)).collect::<Result<Vec<_>>>()?;
    let is_valid = results.iter().all(|result| result.valid);
    match (args.format, results.as_slice()) {
        (Format::Github, _) => {
            let mut records = results.iter().flat_map(|result| result.diagnostics.iter().flatten());
            records.try_for_each(|record| terminal::print_line(&record.format_annotation()))?;
        }
        (Format::Human, _) if !is_valid => {}
        (_, [only]) => terminal::print_json(only)?,
        (_, several) => terminal::print_json(&several)?,
    }
    Ok(if is_valid { Exit::Done } else { Exit::Failed })
}

impl Args {
    /// A workflow that cannot be loaded is an invalid result. Malformed arguments are an error of the whole command.
    fn validate_workflow(&self, reference: &str) -> Result<ValidationResult> {
        let compilation = match self.compile_reference(reference) {
            Ok(compilation) => compilation,
            Err(error) if matches!(error.downcast_ref(), Some(CompileError::Arguments(_))) => return Err(error),
            Err(error) => {
                let message = format_error(&error);
                terminal::print_error(&message);
                let diagnostics = Some(vec![Record::from_unreadable_file(reference.to_owned(), message)]);
                return Ok(ValidationResult {
                    valid: false,
                    path: reference.into(),
                    kind: None,
                    name: None,
                    diagnostics,
                });
            }
        };
        let (is_human, has_plan) = (self.format == Format::Human, compilation.plan.is_some());
        let valid = has_plan && (compilation.diagnostics.is_empty() || !self.deny_warnings);
        if is_human {
            print_diagnostics(&compilation);
        }
        if !valid {
            let suffix = if has_plan { ", and --deny-warnings is set" } else { "" };
            terminal::print_error(&(diagnostics::format_counts(&compilation.path, &compilation.diagnostics) + suffix));
        }
        Ok(ValidationResult {
            valid,
            kind: Some(compilation.language),
            name: compilation.name.filter(|_| compilation.language == Language::Declarative),
            diagnostics: (!is_human).then(|| Record::from_diagnostics(&compilation.diagnostics, &compilation.sources)),
            path: compilation.path,
        })
    }

    fn compile_reference(&self, reference: &str) -> Result<Compilation> {
        let permissions = PermissionFlags { transport: self.transport, ..PermissionFlags::default() };
        let options = self.budget.to_run_options(&permissions);
        let input = self.inputs.to_input(&environment::create_runner()?, reference, options.transport)?;
        Ok(compile_workflow(&input, &options, CompileMode::Validate)?)
    }
}
