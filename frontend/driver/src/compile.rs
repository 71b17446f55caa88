//! Runs the compiler's stages in order.

use std::path::{Path, PathBuf};

use dw_ir::{Diagnostic, Failure, Sources, Workflow};
use dw_planner::Plan;
use serde_json::Value;

use crate::arguments::{ArgumentError, Arguments};
use crate::binding::{BindingError, BindingProvider, ContextVerifier, apply_binding};
use crate::diagnostics::sort_and_deduplicate;
use crate::lower::{Language, LoadError, LoweredFile, Snapshot, lower_file};
use crate::provider::SourceProvider;

/// Completes a workflow whose coordinator computes its `meta`. Called for every workflow that was lowered.
pub type MetaResolver<'a> = &'a dyn Fn(&mut Workflow, &mut Vec<Diagnostic>) -> Result<(), Failure>;

/// The inputs of [`compile`] besides the source. The default executes nothing and checks for unknown arguments.
#[derive(Clone, Default)]
pub struct CompileOptions<'a> {
    /// The limits, permissions and backend to check against.
    pub planner: dw_planner::Options,
    /// Replaces `planner.args` with a value that depends on the workflow's schema.
    pub arguments: Option<Arguments<'a>>,
    /// Required for Warble IR.
    pub binding: Option<&'a dyn BindingProvider>,
    /// Required for a binding that names a verifier program.
    pub context_verifier: Option<ContextVerifier<'a>>,
    /// With `None`, the computed fields of a coordinator's `meta` stay unknown.
    pub meta_resolver: Option<MetaResolver<'a>>,
}

/// The output of [`compile`], for a valid or an invalid workflow.
#[derive(Debug)]
pub struct Compilation {
    /// The absolute path of the entry file.
    pub path: PathBuf,
    /// The frontend that lowered the entry file.
    pub language: Language,
    /// The name that the workflow declares. `None` if lowering failed.
    pub name: Option<String>,
    /// The files that the spans of `diagnostics` and `plan` refer to.
    pub sources: Sources,
    /// The errors and warnings of all stages, in source order and without duplicates.
    pub diagnostics: Vec<Diagnostic>,
    /// The source for a run to store.
    pub snapshot: Snapshot,
    /// The arguments without the schema's defaults. `None` if they are unknown.
    pub given_args: Option<Value>,
    /// `None` if `diagnostics` contains an error.
    pub plan: Option<Plan>,
}

/// An error that has no position in a source file, and so cannot be a [`Diagnostic`].
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// The entry file did not reach a frontend.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// The binding is missing, invalid or not applicable.
    #[error(transparent)]
    Binding(#[from] BindingError),
    /// The [`MetaResolver`] failed.
    #[error(transparent)]
    Meta(Failure),
    /// The arguments are malformed.
    #[error(transparent)]
    Arguments(#[from] ArgumentError),
}

/// Compiles the workflow whose entry file is `entry`. A workflow with errors is an `Ok` with no plan.
///
/// Blocks the calling thread for as long as `files` and the callbacks in `options` do.
pub fn compile(files: &dyn SourceProvider, entry: &Path, options: CompileOptions) -> Result<Compilation, CompileError> {
    let mut file = lower_file(files, entry)?;
    apply_binding(&mut file, options.binding, options.context_verifier)?;
    let LoweredFile { path, language, sources, mut diagnostics, mut workflow, snapshot } = file;
    if let Some((resolve_meta, workflow)) = options.meta_resolver.zip(workflow.as_mut()) {
        resolve_meta(workflow, &mut diagnostics).map_err(CompileError::Meta)?;
    }
    let mut planner_options = options.planner;
    if let Some(arguments) = options.arguments {
        planner_options.args = arguments.build_value(files, workflow.as_ref())?;
    }
    let name = workflow.as_ref().map(|workflow| workflow.name.value.clone());
    let plan = workflow.and_then(|workflow| dw_planner::check(workflow, &planner_options, &mut diagnostics));
    sort_and_deduplicate(&mut diagnostics);
    Ok(Compilation { path, language, name, sources, diagnostics, snapshot, given_args: planner_options.args, plan })
}
