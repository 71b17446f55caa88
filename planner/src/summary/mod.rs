//! A plan as plain data for review.
//!
//! Every output format of `codex-dw plan` is rendered from [`PlanSummary`], and the JSON format is its serialisation.

mod build;
mod text;

use dw_ir::types::Count;
use dw_ir::{Callee, Edge, Filesystem, Role, Schedule, Tools};
use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::Limits;

/// Incremented when a field is removed or changes its meaning.
pub const SUMMARY_VERSION: u32 = 1;

/// Everything that a run may spend and access.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanSummary {
    /// Always [`SUMMARY_VERSION`].
    pub version: u32,
    /// The workflow's name.
    pub name: String,
    /// The workflow's description.
    pub description: String,
    /// The arguments with their defaults. `None` in a plan for any valid arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Value>,
    /// The bounds on the calls of a run that completes.
    pub calls: Count,
    /// The effective limits, after the operator's options.
    pub limits: Limits,
    /// The maximum number of concurrent calls if all calls take equally long. At most `limits.concurrency`.
    pub peak_concurrency: u64,
    /// The schedule of the top-level phases.
    pub schedule: Schedule,
    /// The critical path under each schedule, for comparison.
    pub critical_path: CriticalPaths,
    /// Whether any reachable step is a writer.
    pub mutates: bool,
    /// Whether a script selects the calls at run time. If so, `phases` holds only the result of static analysis.
    pub scripted: bool,
    /// The `runtime.setup` commands.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<RenderedProgram>,
    /// The top-level phases, in declaration order.
    pub phases: Vec<Step>,
    /// The dependencies between `phases`.
    pub edges: Vec<SummaryEdge>,
    /// The selector of the workflow's result. `None` means the output of the last phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// The components that a model may call as tools.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<Step>,
}

/// The critical path under each top-level schedule. Nested phases keep their own schedule in both.
#[derive(Debug, Serialize)]
pub struct CriticalPaths {
    /// Under [`Schedule::Sequential`].
    pub sequential: CriticalPath,
    /// Under [`Schedule::Dataflow`].
    pub dataflow: CriticalPath,
}

/// The longest chain of calls in which each call depends on the previous one.
#[derive(Debug, Serialize)]
pub struct CriticalPath {
    /// The length of the chain.
    pub calls: u64,
    /// The ids of the top-level phases on the chain, in execution order.
    pub phases: Vec<String>,
}

/// A dependency between two phases of one region.
#[derive(Debug, Serialize)]
pub struct SummaryEdge {
    /// The index of the phase that finishes first.
    pub from: usize,
    /// The index of the dependent phase.
    pub to: usize,
    /// Whether `to` reads the output of `from` or only waits for it.
    pub kind: Edge,
}

/// The operation of a step, serialised as its `type`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StepKind {
    /// A read-only model call.
    Agent,
    /// A worker call or mutating command, with its checks and verifier.
    Writer,
    /// A sandboxed program.
    Command,
    /// A pause for the operator's decision.
    Approval,
    /// Steps that run in order.
    Sequence,
    /// A nested DAG of phases with its own `outputs`.
    Phases,
    /// Steps that run concurrently.
    Parallel,
    /// Script branches, of which at most one runs.
    Choice,
    /// Steps that run once for each item.
    Pipeline,
    /// Steps that repeat until a condition holds.
    Loop,
    /// Steps that run only if an earlier phase fails.
    Recover,
    /// Schema validation of a value, with no call.
    Validate,
    /// The phases of a component that a model may call.
    Component,
    /// A part of a script that static analysis cannot follow.
    #[default]
    Unknown,
}

/// A phase, or a node nested in one. A field that does not apply to `kind` is empty.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// The node's name, without the names of enclosing steps.
    pub id: String,
    /// Determines which other fields apply.
    #[serde(rename = "type")]
    pub kind: StepKind,
    /// The calls of one execution of this step, including nested steps.
    pub calls: Count,
    /// The condition as display text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// Whether `when` is false in every execution of this run.
    #[serde(skip_serializing_if = "is_false")]
    pub skipped: bool,
    /// The ids of the phases that this phase waits for without reading them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    /// Whether the run continues after a failed branch, item, command or validation.
    #[serde(skip_serializing_if = "is_false")]
    pub continues_on_error: bool,
    /// The selector of a pipeline's items or of the validated value, or the id of the recovered phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The selector of a pipeline item's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The number of items or iterations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Count>,
    /// A pipeline's items by key, if they are known before the run.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub items: IndexMap<String, Value>,
    /// A pipeline's own limit on items in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<u32>,
    /// The selector that ends a loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    /// The mode of a command that may write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<WriteMode>,
    /// The settings of an agent, or of a writer's worker.
    #[serde(flatten)]
    pub agent: Option<Agent>,
    /// The settings of a writer's verifier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verifier: Option<Agent>,
    /// A writer's maximum number of repair rounds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repairs: Option<u32>,
    /// A writer's declared `workspaceKey`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace_key: Option<String>,
    /// The templates, rendered without an item.
    #[serde(flatten)]
    pub text: Text,
    /// The templates rendered for each known item of the innermost pipeline, by key. Omits entries equal to `text`.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub per_item: IndexMap<String, Text>,
    /// The nested steps, in declaration order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// Set if `steps` are phases, whose order is given by `edges` and not by their indices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    /// The dependencies between `steps`, if those are phases.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edges: Vec<SummaryEdge>,
    /// The selector of this step's value, if `steps` are phases and have a `result`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
}

/// The settings of one model call.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    /// `None` defers to the backend's configuration.
    pub model: Option<String>,
    /// The reasoning effort. `None` defers to the backend's configuration.
    pub effort: Option<String>,
    /// The call's write access.
    pub sandbox: Filesystem,
    /// Whether the call may use the network.
    pub network: bool,
    /// The tools offered to the model.
    pub tools: Tools,
    /// The components offered to the model as tools.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub callees: Vec<Callee>,
    /// Set if the source names the agent that executes the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// The literal input, or a loop's initial input, unless it is null.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    /// The author's schema, not its strict form.
    pub output_schema: Value,
    /// Limits the whole call, including retries.
    pub timeout_seconds: u64,
    /// The maximum number of additional attempts after transient failures.
    pub retries: u32,
}

/// A step's templates. Constant values are substituted, and other placeholders keep their source form.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Text {
    /// The prompt of an agent or worker, or the message of an approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// A writer's globs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ownership: Vec<String>,
    /// The declared `reads` globs. An empty list means no file, and `None` every file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reads: Option<Vec<String>>,
    /// The step's own program if it is a command, followed by the checks if it is a writer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<RenderedProgram>,
    /// The standard input of a command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// The prompt of a writer's verifier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verifier_prompt: Option<String>,
}

/// The `mode` of a command that is not read-only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum WriteMode {
    /// The command's writes are discarded.
    Build,
    /// The command's change is a candidate. The step's kind is [`StepKind::Writer`].
    Mutating,
}

/// A program with its constant values substituted. Serialised as in a workflow: as its argv, or as
/// `{run, networkAccess, env}` if it declares either option.
#[derive(Debug, PartialEq, Eq)]
pub struct RenderedProgram {
    /// The program and its arguments.
    pub argv: Vec<String>,
    /// The declared `networkAccess`.
    pub network: Option<bool>,
    /// The names of the environment variables that are passed through.
    pub env: Vec<String>,
}

impl Serialize for RenderedProgram {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.network.is_none() && self.env.is_empty() {
            return self.argv.serialize(serializer);
        }
        json!({"run": self.argv, "networkAccess": self.network, "env": self.env}).serialize(serializer)
    }
}

impl PlanSummary {
    /// The critical path under the workflow's own schedule.
    pub fn get_effective_critical_path(&self) -> &CriticalPath {
        match self.schedule {
            Schedule::Sequential => &self.critical_path.sequential,
            Schedule::Dataflow => &self.critical_path.dataflow,
        }
    }

    /// Every step that this run may execute, at any depth, in pre-order.
    pub fn list_reachable_steps(&self) -> Vec<&Step> {
        self.phases.iter().chain(&self.components).flat_map(Step::list_reachable_steps).collect()
    }
}

impl Step {
    /// This step and its nested steps in pre-order, except those that are certain to be skipped.
    pub fn list_reachable_steps(&self) -> Vec<&Self> {
        if self.skipped {
            return Vec::new();
        }
        let inner = self.steps.iter().filter(|_| self.repeats != Some(Count::ZERO));
        [self].into_iter().chain(inner.flat_map(Self::list_reachable_steps)).collect()
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}
