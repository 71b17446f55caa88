//! Plan files, which restrict a run to a plan that was reviewed.
//!
//! Nothing in a plan file is executed, and it grants no permission. The workflow is compiled again, and must produce
//! the same contents.

mod diff;
mod error;

use std::path::{Path, PathBuf};

use dw_driver::{Compilation, FileSystem, SourceProvider};
use dw_ir::Profile;
use dw_journal::TransportKind;
use dw_planner::Plan;
use dw_planner::summary::SUMMARY_VERSION;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::error::PlanFileError;
use crate::compile::hash_source;
use crate::options::{RunOptions, WorkflowInput, to_serializable_path};

/// A plan file that has been read from disk.
#[derive(Debug)]
pub struct PlanFile {
    path: PathBuf,
    contents: Value,
    source: PlanSource,
}

/// The `source` object: the inputs that are needed to compile the same plan again.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PlanSource {
    workflow: PathBuf,
    hash: String,
    working_directory: PathBuf,
    /// The user's override, not the effective profile.
    profile: Option<Profile>,
    /// The user's override, not the effective budget.
    max_tokens: Option<u64>,
    transport: TransportKind,
    /// Recorded so that the arguments file is exempt from the checks on the checkout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    args_file: Option<PathBuf>,
}

impl PlanFile {
    /// Returns the JSON to save for `plan`, which was compiled from `input` and `options` in
    /// [`CompileMode::PlanFile`](crate::CompileMode::PlanFile).
    pub fn create_contents(
        plan: &Plan,
        compilation: &Compilation,
        input: &WorkflowInput,
        options: &RunOptions,
    ) -> Result<Value, PlanFileError> {
        PlanSource::new(compilation, input, options, input.get_arguments_file()).serialize_with_plan(plan)
    }

    /// Fails unless `path` holds a plan in this release's format.
    pub fn read_file(path: &Path) -> Result<Self, PlanFileError> {
        let to_format_error = |source| PlanFileError::InvalidFormat { path: path.to_owned(), source };
        let contents: Value =
            serde_json::from_str(&FileSystem.read_text(path)?).map_err(|error| to_format_error(Some(error)))?;
        if let Some(version) = contents.get("version")
            && version.is_number()
            && *version != json!(SUMMARY_VERSION)
        {
            return Err(PlanFileError::UnsupportedVersion { path: path.to_owned(), version: version.clone() });
        }
        let source = contents.get("source").ok_or_else(|| to_format_error(None))?;
        let source = PlanSource::deserialize(source).map_err(|error| to_format_error(Some(error)))?;
        Ok(Self { path: path.to_owned(), contents, source })
    }

    /// The absolute path of the entry file that was planned.
    pub fn workflow_path(&self) -> &Path {
        &self.source.workflow
    }

    /// The working directory that was planned.
    pub fn working_directory(&self) -> &Path {
        &self.source.working_directory
    }

    /// The arguments that were planned, with the schema's defaults applied.
    pub fn args(&self) -> Option<&Value> {
        self.contents.get("args")
    }

    /// Fills the unset limits and transport of `options` with the planned ones.
    pub fn complete_options(&self, options: RunOptions) -> Result<RunOptions, PlanFileError> {
        let source = &self.source;
        if source.profile == Some(Profile::Fleet) && options.profile.is_none() {
            return Err(PlanFileError::FleetProfileRequired);
        }
        Ok(RunOptions {
            profile: options.profile.or(source.profile),
            max_tokens: options.max_tokens.or(source.max_tokens),
            transport: options.transport.or(Some(source.transport).filter(|kind| *kind != TransportKind::Dry)),
            ..options
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn get_arguments_file(&self) -> Option<&Path> {
        self.source.args_file.as_deref()
    }

    /// Fails with the list of differences unless `plan` is the plan in this file.
    pub(crate) fn require_unchanged(
        &self,
        plan: &Plan,
        compilation: &Compilation,
        input: &WorkflowInput,
        options: &RunOptions,
    ) -> Result<(), PlanFileError> {
        let source = PlanSource::new(compilation, input, options, self.get_arguments_file());
        let mut current = source.serialize_with_plan(plan)?;
        // The overrides are compared through their effect on `limits`. A dry run replaces the planned transport.
        let is_dry = source.transport == TransportKind::Dry;
        for key in ["profile", "maxTokens"].into_iter().chain(is_dry.then_some("transport")) {
            current["source"][key] = self.contents["source"][key].clone();
        }
        let changes = diff::list_changes(&self.contents, &current);
        if changes.is_empty() { Ok(()) } else { Err(PlanFileError::Changed { path: self.path.clone(), changes }) }
    }
}

impl PlanSource {
    fn new(compilation: &Compilation, input: &WorkflowInput, options: &RunOptions, args_file: Option<&Path>) -> Self {
        Self {
            workflow: compilation.path.clone(),
            hash: hash_source(compilation),
            working_directory: input.working_directory.clone(),
            profile: options.profile,
            max_tokens: options.max_tokens,
            transport: options.transport.unwrap_or_default(),
            args_file: args_file.and_then(to_serializable_path),
        }
    }

    fn serialize_with_plan(&self, plan: &Plan) -> Result<Value, PlanFileError> {
        let mut contents = serde_json::to_value(plan.summarize()).map_err(PlanFileError::Serialize)?;
        contents["source"] = serde_json::to_value(self).map_err(PlanFileError::Serialize)?;
        Ok(contents)
    }
}
