//! Compiles and checks a new run. Nothing is stored until the prepared run is executed or detached.

use dw_driver::Compilation;
use dw_journal::Settings;

use crate::compile::{CompileMode, compile_workflow, create_stored_source, take_plan};
use crate::error::RunnerError;
use crate::execution::{PreparedRun, RunOrigin};
use crate::options::{RunOptions, WorkflowInput, to_serializable_path};
use crate::plan_file::PlanFile;
use crate::runner::Runner;

impl Runner {
    /// Compiles `input`, requires the result to equal `plan_file` if there is one, and checks the user's checkout.
    ///
    /// `on_compiled` receives the diagnostics and their sources, whether or not the workflow is valid.
    pub fn prepare_start(
        &self,
        input: &WorkflowInput,
        options: &RunOptions,
        plan_file: Option<&PlanFile>,
        on_compiled: impl FnOnce(&Compilation),
    ) -> Result<PreparedRun, RunnerError> {
        let mut compilation = compile_workflow(input, options, CompileMode::Run)?;
        on_compiled(&compilation);
        let plan = take_plan(&mut compilation)?;
        if let Some(plan_file) = plan_file {
            plan_file.require_unchanged(&plan, &compilation, input, options)?;
        }
        let input_files = [
            plan_file.map(PlanFile::path),
            input.get_arguments_file(),
            plan_file.and_then(PlanFile::get_arguments_file),
        ];
        let given_args = compilation.given_args.take().unwrap_or_default();
        let mut settings = Settings {
            frontend_options: compilation.snapshot.frontend_options.take(),
            workflow: create_stored_source(compilation),
            input_files: input_files.into_iter().flatten().filter_map(to_serializable_path).collect(),
            output_paths: options.output_paths.iter().filter_map(|path| to_serializable_path(path)).collect(),
            profile_overridden: options.profile.is_some(),
            max_tokens_overridden: options.max_tokens.is_some(),
            allow_mutation: options.allow_mutation,
            allow_drift: options.allow_drift,
            ..Settings::for_plan(&plan, input.working_directory.clone(), options.transport.unwrap_or_default())
        };
        settings.bind_args(&plan, given_args);

        let paths = [&settings.working_directory, &settings.workflow.path];
        if let Some(path) = paths.into_iter().find(|path| path.to_str().is_none()) {
            return Err(RunnerError::NonUtf8Path(path.clone()));
        }
        settings.base = dw_executor::resolve_base(&plan, &settings, options.base.as_deref(), self.state_directory())
            .map_err(RunnerError::Precondition)?;
        Ok(PreparedRun { plan, settings, origin: RunOrigin::New(self.store().clone()) })
    }
}
