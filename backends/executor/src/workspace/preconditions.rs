//! Fixes the base of a run, under the conditions on the user's checkout that apply to it.

use std::collections::HashSet;
use std::path::Path;

use dw_git::{CheckoutMonitor, Repository};
use dw_ir::{Failure, Op, Part, Program};
use dw_journal::{Base, Settings};
use dw_planner::Plan;

use crate::error::ExecutionError;

/// The base of a run with `settings`, given `requested` as `--base`. Returns `None` if the run follows the checkout.
///
/// Fails now, before any call is paid for, if the run could not change files. Its worktrees will be below
/// `state_directory`.
pub fn resolve_base(
    plan: &Plan,
    settings: &Settings,
    requested: Option<&str>,
    state_directory: &Path,
) -> Result<Option<Base>, Failure> {
    let may_change_files = settings.allow_mutation && plan.may_have_writers();
    if settings.is_dry() || requested.is_none() && (settings.base.is_some() || !may_change_files) {
        return Ok(settings.base.clone());
    }
    let repository = Repository::discover(&settings.working_directory)?;
    let revision = requested.map(|text| repository.resolve_revision(text)).transpose()?;
    if let Some(((base, revision), requested)) = settings.base.as_ref().zip(revision).zip(requested) {
        let (requested, fixed) = (requested.to_owned(), base.baseline.base);
        (revision == fixed).ok_or(ExecutionError::BaseAlreadyFixed { requested, base: fixed.commit.to_short_hex() })?;
        return Ok(Some(base.clone()));
    }
    let directory = settings.working_directory.canonicalize().unwrap_or_default();
    if let Some(step) = find_step_that_is_also_a_check(plan).filter(|_| directory != repository.root()) {
        return Err(ExecutionError::AmbiguousCheckDirectory { step, directory, root: repository.root().into() }.into());
    }
    let baseline = match revision {
        Some(revision) => repository.create_baseline_at(revision, state_directory)?,
        None => CheckoutMonitor::new(repository, &settings.list_exempt_paths())?.create_baseline(state_directory)?,
    };
    Ok(Some(Base { baseline, is_explicit: revision.is_some() }))
}

/// The name of a command step whose argv is also that of a check.
fn find_step_that_is_also_a_check(plan: &Plan) -> Option<String> {
    let format_part = |part: &Part| match part {
        Part::Text(text) | Part::Unknown(text) => text.clone(),
        Part::Placeholder(placeholder) => placeholder.selector.to_string(),
    };
    let format_argv = |program: &Program| -> Vec<String> {
        program.argv.iter().map(|argument| argument.parts.iter().map(format_part).collect()).collect()
    };
    let (mut steps, mut checks) = (Vec::new(), HashSet::new());
    for phase in plan.workflow().body.nodes() {
        phase.walk(&mut |node| match &node.op {
            Op::Command(command) => steps.push((&node.name.value, format_argv(&command.program))),
            Op::Mutate(writer) => checks.extend(writer.checks.iter().map(format_argv)),
            _ => {}
        });
    }
    steps.into_iter().find(|(_, argv)| checks.contains(argv)).map(|(name, _)| name.clone())
}
