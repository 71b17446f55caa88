//! `codex-dw report`

use std::path::PathBuf;

use dw_git::DiffFormat;

use crate::environment;
use crate::error::{Error, Exit, Result, format_error};
use crate::render::review::{self, Review, page};
use crate::render::terminal;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw report --out run.html
  codex-dw report 1fbe2260 --out run.html")]
pub struct Args {
    /// The run's id, or any unique start or end of it [default: the newest run]
    run: Option<String>,

    /// Write the page to this file [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit> {
    let run = environment::create_runner()?.store().find_run(args.run.as_deref())?;
    let state = run.read_state()?;
    let settings = &state.settings;
    // The page shows the run's calls even if its snapshot no longer compiles.
    let plan = dw_runner::compile_snapshot(&run, settings)
        .map_err(Error::from)
        .inspect_err(|error| terminal::print_error(&format!("the page has no plan: {}", format_error(error))));
    let review = plan.ok().map(|plan| Review {
        summary: plan.summarize(),
        transport: settings.transport,
        allows_mutation: settings.allow_mutation,
        estimate: None,
        resume: None,
    });
    let diff = state.git.as_ref().filter(|git| git.has_changes()).map(|git| match git.compute_diff(DiffFormat::Text) {
        Ok(diff) => String::from_utf8_lossy_owned(diff),
        Err(error) => format!("The changes cannot be shown: {error}"),
    });
    let page = page::render_run_page(&state, review.as_ref(), &diff.unwrap_or_default())?;
    match &args.out {
        Some(out) => review::write_output_file(out, &page)?,
        None => terminal::print_line(&page)?,
    }
    // A page in the checkout must not make the run's answers stale. The state directory may be read-only.
    let out = args.out.and_then(|out| out.canonicalize().ok());
    for path in environment::list_redirect_targets().into_iter().chain(out) {
        _ = run.add_output_file(path);
    }
    Ok(Exit::Done)
}
