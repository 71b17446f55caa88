//! `codex-dw plan`

use std::path::{Path, PathBuf};

use anyhow::bail;
use dw_runner::{CompileMode, PlanFile, PreviewedResume, ResumeOptions, Runner, compile_workflow, take_plan};

use super::launch::print_diagnostics;
use crate::args::{BudgetFlags, CodexFlags, PermissionFlags, WorkflowFlags};
use crate::environment;
use crate::error::{Exit, Result};
use crate::render::review::estimate::Estimate;
use crate::render::review::{self, Review, graph, page, text};
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw plan review.yaml --arg path=src
  codex-dw plan review.yaml --format html --out plan.html
  codex-dw plan migrate.yaml --out plan.json && codex-dw run --plan plan.json --allow-mutation
  codex-dw plan --resume 1fbe2260")]
pub struct Args {
    /// A path, or the name of a saved workflow; with --resume, one to use in place of the run's own
    #[arg(required_unless_present = "resume")]
    workflow: Option<String>,

    #[command(flatten)]
    inputs: WorkflowFlags,

    #[command(flatten)]
    budget: BudgetFlags,

    #[command(flatten)]
    permissions: PermissionFlags,

    // Accepted so that the flags of a run can be given unchanged.
    #[command(flatten)]
    _codex: CodexFlags,

    /// How to show the plan
    #[arg(long, value_enum, default_value = "text", default_value_if("json", "true", "json"))]
    format: Format,

    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,

    /// Show whole prompts, schemas and every item
    #[arg(long)]
    verbose: bool,

    /// Also write a plan file for `run --plan`; with mermaid, dot or html, write that instead of printing it
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Say what resuming this run would reuse, what it would run, and why
    #[arg(long, value_name = "RUN", conflicts_with_all = ["args_json", "args_file", "arg", "out"])]
    resume: Option<String>,

    /// With --resume: as if this call or phase were run again; may be repeated
    #[arg(long, value_name = "CALL|PHASE", requires = "resume")]
    rerun: Vec<String>,

    /// With --resume: as if the paid answers whose files have changed were asked again
    #[arg(long, requires = "resume", conflicts_with = "allow_drift")]
    refresh: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Mermaid,
    Dot,
    Html,
}

pub fn run(args: Args) -> Result<Exit> {
    let is_graphical = !matches!(args.format, Format::Text | Format::Json);
    let runner = environment::create_runner()?;
    let review = match &args.resume {
        Some(run) => review_resume(&runner, &args, run)?,
        None => review_workflow(&runner, &args, args.out.as_deref().filter(|_| !is_graphical))?,
    };
    let rendered = match args.format {
        Format::Json => return terminal::print_json(&review).map(|()| Exit::Done),
        Format::Text => text::render_plan_text(&review, args.verbose),
        Format::Mermaid => graph::render_mermaid(&review.summary),
        Format::Dot => graph::render_dot(&review.summary),
        Format::Html => page::render_plan_page(&review)?,
    };
    match args.out.as_ref().filter(|_| is_graphical) {
        Some(out) => review::write_output_file(out, &rendered)?,
        None => terminal::print_line(&rendered)?,
    }
    Ok(Exit::Done)
}

fn review_workflow(runner: &Runner, args: &Args, plan_path: Option<&Path>) -> Result<Review> {
    let options = args.budget.to_run_options(&args.permissions);
    let input = args.inputs.to_input(runner, args.workflow.as_deref().unwrap_or_default(), options.transport)?;
    if let Some(out) = &args.out
        && out.canonicalize().is_ok_and(|out| input.entry.canonicalize().ok() == Some(out))
    {
        bail!("--out {} would overwrite the workflow", out.display());
    }
    let mode = if plan_path.is_some() { CompileMode::PlanFile } else { CompileMode::Plan };
    let mut compilation = compile_workflow(&input, &options, mode)?;
    print_diagnostics(&compilation);
    let plan = take_plan(&mut compilation)?;
    if let Some(path) = plan_path {
        review::write_output_file(
            path,
            &format!("{:#}", PlanFile::create_contents(&plan, &compilation, &input, &options)?),
        )?;
    }
    Ok(Review {
        summary: plan.summarize(),
        transport: options.transport.unwrap_or_default(),
        allows_mutation: options.allow_mutation,
        estimate: Estimate::from_history(runner.store(), &compilation.path, plan.calls(), plan.limits().concurrency),
        resume: None,
    })
}

fn review_resume(runner: &Runner, args: &Args, run_name: &str) -> Result<Review> {
    let run = runner.store().find_run(Some(run_name))?;
    let options = ResumeOptions {
        workflow: args.workflow.clone(),
        rerun: args.rerun.clone(),
        refresh: args.refresh,
        run: args.budget.to_run_options(&args.permissions),
    };
    let PreviewedResume { plan, transport, allows_mutation, preview } =
        runner.preview_resume(&run, &options, print_diagnostics)?;
    Ok(Review { summary: plan.summarize(), transport, allows_mutation, estimate: None, resume: Some(preview) })
}
