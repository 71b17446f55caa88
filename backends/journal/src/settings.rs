//! What a run was asked to do. The settings are part of the journal's format, and each resume replaces them.

use std::collections::BTreeSet;
use std::ops::Not;
use std::path::PathBuf;

use dw_git::Baseline;
use dw_planner::{Limits, Plan};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The stored name of a run's backend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TransportKind {
    /// One server process for the run, and a thread for each call.
    #[default]
    Turn,
    /// One process for each turn.
    Exec,
    /// As `Turn`, with named threads whose model is checked.
    Orchestrate,
    /// Answers are generated from their schemas.
    Dry,
}

/// What a resume does with a paid result whose files have changed since it was produced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StalePolicy {
    /// Runs the call or command again.
    Refresh,
    /// Reuses the result.
    Keep,
}

/// The commit on which a whole run works, whatever happens to the checkout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Base {
    /// The commit, and the branch that had it.
    pub baseline: Baseline,
    /// Whether `--base` named the commit. If not, the checkout was clean and at this commit.
    pub is_explicit: bool,
}

/// The workflow, arguments, limits and permissions of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// The workflow as it was checked.
    #[serde(flatten)]
    pub workflow: Source,
    /// The options that the frontend needs to lower the workflow again, or null.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub frontend_options: Value,
    /// The arguments with the schema's defaults applied.
    pub args: Value,
    /// The arguments as the user gave them, if they differ from `args`. A resume applies the current defaults to these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given_args: Option<Value>,
    /// An absolute path.
    pub working_directory: PathBuf,
    /// The plan file and the arguments file that the run was started with, and the workflows that it has replaced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub input_files: Vec<PathBuf>,
    /// The files and directories to which this tool or its backend writes during or about the run.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub output_paths: BTreeSet<PathBuf>,
    /// Set for a run that may change files or was given `--base`. It never changes once it is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Base>,
    /// The limits in force.
    #[serde(flatten)]
    pub limits: Limits,
    /// Whether the user chose the profile, which then overrides the workflow's on each resume.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub profile_overridden: bool,
    /// Whether the user chose the token budget, which then overrides the workflow's on each resume.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub max_tokens_overridden: bool,
    /// Whether writers may run.
    pub allow_mutation: bool,
    /// Whether every resume keeps stale results, unless its `stale_policy` says otherwise.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub allow_drift: bool,
    /// The choice that was given to this resume.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stale_policy: Option<StalePolicy>,
    /// The backend that runs the calls.
    pub transport: TransportKind,
}

/// A workflow's origin, and its text as it was checked.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    /// The entry file, which may no longer exist.
    #[serde(rename = "workflowPath")]
    pub path: PathBuf,
    /// The other files that a script imports, or has imported in any execution of this run.
    #[serde(rename = "workflowImports", default, skip_serializing_if = "BTreeSet::is_empty")]
    pub imports: BTreeSet<PathBuf>,
    /// The name that the workflow declares.
    #[serde(rename = "workflowName")]
    pub name: String,
    /// The BLAKE3 hash of `snapshot`, in hexadecimal.
    #[serde(rename = "workflowHash")]
    pub hash: String,
    /// The name of the frontend.
    #[serde(rename = "workflowKind")]
    pub kind: String,
    /// Self-contained source text that compiles to the same workflow.
    #[serde(rename = "workflowSnapshot")]
    pub snapshot: String,
    /// The file extension that selects the frontend for `snapshot`.
    #[serde(rename = "snapshotExtension")]
    pub extension: String,
}

impl Settings {
    /// The default settings for running `plan` in `working_directory`, with no source text.
    pub fn for_plan(plan: &Plan, working_directory: PathBuf, transport: TransportKind) -> Self {
        Self {
            workflow: Source { name: plan.workflow().name.value.clone(), ..Source::default() },
            frontend_options: Value::Null,
            args: plan.args().cloned().unwrap_or_default(),
            given_args: None,
            working_directory,
            input_files: Vec::new(),
            output_paths: BTreeSet::new(),
            base: None,
            limits: plan.limits(),
            profile_overridden: false,
            max_tokens_overridden: false,
            allow_mutation: false,
            allow_drift: false,
            stale_policy: None,
            transport,
        }
    }

    /// The arguments without the schema's defaults.
    pub fn given_args(&self) -> &Value {
        self.given_args.as_ref().unwrap_or(&self.args)
    }

    /// Stores the arguments of `plan`, which was planned with the arguments `given`.
    pub fn bind_args(&mut self, plan: &Plan, given: Value) {
        self.args = plan.args().cloned().unwrap_or_default();
        self.given_args = Some(given).filter(|given| *given != self.args);
    }

    /// Whether this is a dry run.
    pub fn is_dry(&self) -> bool {
        self.transport == TransportKind::Dry
    }

    /// The files that describe the run. Users edit them between resumes.
    pub fn list_definition_files(&self) -> Vec<PathBuf> {
        self.workflow.imports.iter().chain([&self.workflow.path]).chain(&self.input_files).cloned().collect()
    }

    /// The files whose changes are not changes of the checkout.
    pub fn list_exempt_paths(&self) -> Vec<PathBuf> {
        self.list_definition_files().into_iter().chain(self.output_paths.iter().cloned()).collect()
    }
}
