//! Plans a stored run again under new options. A resume that is refused appends nothing to the run's journal.

use dw_driver::Compilation;
use dw_executor::ResumePreview;
use dw_ir::message_format::suggest_name;
use dw_journal::{Base, RunState, Settings, Source, StalePolicy, StoredRun, TransportKind};
use dw_planner::Plan;

use crate::compile::{compile_with_settings, create_stored_source, take_plan};
use crate::error::RunnerError;
use crate::execution::{PreparedRun, RunOrigin};
use crate::options::{ResumeOptions, RunOptions, to_serializable_path};
use crate::runner::Runner;
use crate::runtime::block_on;
use crate::script::create_script_engine;

/// The result of [`Runner::preview_resume`].
#[derive(Debug)]
pub struct PreviewedResume {
    /// The plan that the resume would execute.
    pub plan: Plan,
    /// The backend that the resume would use.
    pub transport: TransportKind,
    /// Whether the stored settings or the options allow writers.
    pub allows_mutation: bool,
    /// The work that would be reused or executed.
    pub preview: ResumePreview,
}

struct ResumePlan {
    plan: Plan,
    settings: Settings,
    /// The ids of the calls and commands whose stored results are invalidated.
    rerun: Vec<String>,
}

impl Runner {
    /// Locks `run`, compiles its workflow again and checks the user's checkout. The result holds the lock.
    ///
    /// `on_compiled` receives the diagnostics and their sources, whether or not the workflow is valid.
    pub fn prepare_resume(
        &self,
        run: &StoredRun,
        options: &ResumeOptions,
        on_compiled: impl FnOnce(&Compilation),
    ) -> Result<PreparedRun, RunnerError> {
        let journal = run.acquire_lock()?;
        // The snapshot file is a view of the journal, and is the only source if the workflow file was removed.
        journal.write_snapshot(&journal.state().settings.workflow)?;
        let ResumePlan { plan, mut settings, rerun } = self.plan_resume(run, &journal.state(), options, on_compiled)?;
        settings.base = self.resolve_base(&plan, &settings, options)?;
        Ok(PreparedRun { plan, settings, origin: RunOrigin::Resumed { journal, rerun } })
    }

    /// Predicts what a resume with `options` would reuse and execute. Makes no call and runs no command.
    ///
    /// A missing permission for writers is reported in the result instead of being an error.
    pub fn preview_resume(
        &self,
        run: &StoredRun,
        options: &ResumeOptions,
        on_compiled: impl FnOnce(&Compilation),
    ) -> Result<PreviewedResume, RunnerError> {
        let state = run.read_state()?;
        let allows_mutation = options.run.allow_mutation || state.settings.allow_mutation;
        let options =
            ResumeOptions { run: RunOptions { allow_mutation: true, ..options.run.clone() }, ..options.clone() };
        let ResumePlan { plan, mut settings, rerun } = self.plan_resume(run, &state, &options, on_compiled)?;
        if options.run.base.is_some() {
            settings.base = self.resolve_base(&plan, &settings, &options)?;
        }
        let transport = settings.transport;
        let scripts = Some(create_script_engine());
        let preview = block_on(dw_executor::preview_resume(&plan, run.directory(), state, settings, rerun, scripts))?;
        let preview = preview.map_err(RunnerError::Precondition)?;
        Ok(PreviewedResume { plan, transport, allows_mutation, preview })
    }

    fn resolve_base(
        &self,
        plan: &Plan,
        settings: &Settings,
        options: &ResumeOptions,
    ) -> Result<Option<Base>, RunnerError> {
        dw_executor::resolve_base(plan, settings, options.run.base.as_deref(), self.state_directory())
            .map_err(RunnerError::Precondition)
    }

    fn plan_resume(
        &self,
        run: &StoredRun,
        state: &RunState,
        options: &ResumeOptions,
        on_compiled: impl FnOnce(&Compilation),
    ) -> Result<ResumePlan, RunnerError> {
        let stored = &state.settings;
        let mut settings = merge_settings(state, options)?;
        settings.output_paths.extend(run.list_output_files());
        let path = match &options.workflow {
            Some(reference) => self.find_workflow(reference, &stored.working_directory)?,
            None => stored.workflow.path.clone(),
        };
        // A path with no extension was a stream such as `/dev/stdin`, which now has different contents.
        let is_available = options.workflow.is_some() || path.is_file() && path.extension().is_some();
        let entry = if is_available { &path } else { &run.snapshot_path(&stored.workflow) };
        let mut compilation = compile_with_settings(entry, &settings)?;
        on_compiled(&compilation);
        let plan = take_plan(&mut compilation)?;
        let (calls_used, max_calls) = (state.agent_calls_used, plan.limits().max_agents);
        if max_calls < calls_used {
            return Err(RunnerError::BudgetBelowUsage { run_id: state.id.clone(), calls_used, max_calls });
        }

        if path != stored.workflow.path && !settings.input_files.contains(&stored.workflow.path) {
            settings.input_files.push(stored.workflow.path.clone());
        }
        let source = create_stored_source(compilation);
        settings.workflow = Source { path, imports: &source.imports | &stored.workflow.imports, ..source };
        settings.limits = plan.limits();
        settings.bind_args(&plan, stored.given_args().clone());
        let rerun = options.rerun.iter().map(|name| find_rerun_ids(state, name)).collect::<Result<Vec<_>, _>>()?;
        Ok(ResumePlan { plan, settings, rerun: rerun.concat() })
    }
}

/// Applies `options` to the stored settings. Real and generated answers never share a run.
fn merge_settings(state: &RunState, options: &ResumeOptions) -> Result<Settings, RunnerError> {
    let ResumeOptions { refresh, run: options, .. } = options;
    let stored = &state.settings;
    let transport = options.transport.unwrap_or(stored.transport);
    match (stored.is_dry(), transport == TransportKind::Dry) {
        (true, false) => return Err(RunnerError::TransportForDryRun(state.id.clone())),
        (false, true) => return Err(RunnerError::DryResume(state.id.clone())),
        (true, true) | (false, false) => {}
    }
    if !stored.working_directory.is_dir() {
        return Err(RunnerError::MissingWorkingDirectory(stored.working_directory.clone()));
    }
    let mut settings = Settings {
        profile_overridden: stored.profile_overridden || options.profile.is_some(),
        max_tokens_overridden: stored.max_tokens_overridden || options.max_tokens.is_some(),
        allow_mutation: stored.allow_mutation || options.allow_mutation,
        stale_policy: refresh.then_some(StalePolicy::Refresh).or(options.allow_drift.then_some(StalePolicy::Keep)),
        transport,
        ..stored.clone()
    };
    settings.output_paths.extend(options.output_paths.iter().filter_map(|path| to_serializable_path(path)));
    // Release 0.3.0 recorded a base only with the integration branch.
    let branch_base = state.git.as_ref().map(|git| Base { baseline: git.baseline.clone(), is_explicit: false });
    settings.base = settings.base.or(branch_base);
    settings.limits.profile = options.profile.unwrap_or(stored.limits.profile);
    settings.limits.max_tokens = options.max_tokens.or(stored.limits.max_tokens);
    Ok(settings)
}

fn find_rerun_ids(state: &RunState, name: &str) -> Result<Vec<String>, RunnerError> {
    let ids = state.find_work_by_name(name);
    if !ids.is_empty() {
        return Ok(ids);
    }
    let hint = suggest_name(name, state.phases.keys().chain(state.calls.keys()).map(String::as_str));
    Err(RunnerError::UnknownRerunTarget { run_id: state.id.clone(), name: name.to_owned(), hint })
}
