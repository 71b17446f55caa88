//! Calls the driver with the backends' callbacks, for a new workflow or under the settings of a stored run.

use std::path::{Path, PathBuf};

use dw_driver::{Arguments, Compilation, CompileError, CompileOptions, DefaultArguments, FileSystem, StoredBinding};
use dw_ir::{Diagnostic, Workflow};
use dw_journal::{Settings, Source, StoredRun, TransportKind};
use dw_planner::{Options, Plan};
use serde_json::json;

use crate::backend::get_capabilities;
use crate::context_verifier::run_context_verifier;
use crate::error::RunnerError;
use crate::options::{RunOptions, WorkflowInput};
use crate::script::resolve_meta;

/// What a compilation is for. Each mode assumes more about the run than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompileMode {
    /// Executes none of a coordinator's code. Omitted arguments and an omitted transport are unknown.
    Validate,
    /// Evaluates a computed `meta`. Omitted arguments are unknown only if the schema requires some.
    Plan,
    /// As `Plan`, for exactly one run: omitted arguments are an empty object.
    PlanFile,
    /// As `PlanFile`, and a writer is an error unless the options allow mutation or select a dry run.
    Run,
}

/// Compiles `input` without creating a run. A workflow with errors is an `Ok` with no plan.
pub fn compile_workflow(
    input: &WorkflowInput,
    options: &RunOptions,
    mode: CompileMode,
) -> Result<Compilation, CompileError> {
    let default_arguments = match mode {
        CompileMode::Validate => DefaultArguments::Unknown,
        CompileMode::Plan => DefaultArguments::EmptyIfAccepted,
        CompileMode::PlanFile | CompileMode::Run => DefaultArguments::Empty,
    };
    let is_validation = mode == CompileMode::Validate;
    let transport = options.transport.or((!is_validation).then(TransportKind::default));
    let may_mutate = options.allow_mutation || transport == Some(TransportKind::Dry);
    let meta_resolver = create_meta_resolver(&input.working_directory);
    let compile_options = CompileOptions {
        planner: Options {
            profile: options.profile,
            max_tokens: options.max_tokens,
            allow_mutation: (mode == CompileMode::Run).then_some(may_mutate),
            backend: transport.map(get_capabilities),
            ..Options::default()
        },
        arguments: Some(Arguments::Given(&input.arguments, default_arguments)),
        binding: input.binding.as_deref(),
        context_verifier: Some(&run_context_verifier),
        meta_resolver: (!is_validation).then_some(&meta_resolver),
    };
    dw_driver::compile(input.files, &input.entry, compile_options)
}

/// Returns the plan of `run` as it was last checked, whatever has happened to its workflow file since.
pub fn compile_snapshot(run: &StoredRun, settings: &Settings) -> Result<Plan, RunnerError> {
    take_plan(&mut compile_with_settings(&run.snapshot_path(&settings.workflow), settings)?)
}

/// Moves the plan out of `compilation`, or fails with [`RunnerError::InvalidWorkflow`].
pub fn take_plan(compilation: &mut Compilation) -> Result<Plan, RunnerError> {
    compilation.plan.take().ok_or_else(|| RunnerError::InvalidWorkflow {
        path: compilation.path.clone(),
        diagnostics: compilation.diagnostics.clone(),
    })
}

/// Compiles the file `entry` with the arguments, binding, limits and permissions of a stored run.
pub(crate) fn compile_with_settings(entry: &Path, settings: &Settings) -> Result<Compilation, CompileError> {
    let options = CompileOptions {
        planner: Options {
            profile: settings.profile_overridden.then_some(settings.limits.profile),
            previous_profile: Some(settings.limits.profile),
            max_tokens: settings.limits.max_tokens.filter(|_| settings.max_tokens_overridden),
            allow_mutation: Some(settings.allow_mutation || settings.is_dry()),
            backend: Some(get_capabilities(settings.transport)),
            ..Options::default()
        },
        arguments: Some(Arguments::Stored { given: settings.given_args(), effective: &settings.args }),
        binding: Some(&StoredBinding(&settings.frontend_options)),
        context_verifier: Some(&run_context_verifier),
        meta_resolver: Some(&create_meta_resolver(&settings.working_directory)),
    };
    dw_driver::compile(&FileSystem, entry, options)
}

fn create_meta_resolver(
    working_directory: &Path,
) -> impl Fn(&mut Workflow, &mut Vec<Diagnostic>) -> Result<(), dw_ir::Failure> {
    move |workflow, diagnostics| resolve_meta(workflow, working_directory.to_owned(), diagnostics)
}

pub(crate) fn hash_source(compilation: &Compilation) -> String {
    blake3::hash(compilation.snapshot.text.as_bytes()).to_hex().to_string()
}

/// Converts `compilation` to the form that a journal stores.
pub(crate) fn create_stored_source(compilation: Compilation) -> Source {
    // The modules of a stored bundle have relative names, and are not files.
    let paths = compilation.sources.iter().map(|file| PathBuf::from(&file.name)).filter(|path| path.is_absolute());
    Source {
        imports: paths.filter(|path| *path != compilation.path).collect(),
        hash: hash_source(&compilation),
        path: compilation.path,
        name: compilation.name.unwrap_or_default(),
        kind: dw_ir::format_as_text(&json!(compilation.language)),
        snapshot: compilation.snapshot.text,
        extension: compilation.snapshot.extension,
    }
}
