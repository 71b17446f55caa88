//! The checked form of a workflow, which is the only input that the executor accepts.
//!
//! A [`Plan`] exists only for a workflow with no error diagnostic. It is immutable.

mod build;
pub(crate) mod constants;
pub(crate) mod contract;
pub(crate) mod cost;
pub(crate) mod item_keys;
pub(crate) mod limits;
pub(crate) mod node;
mod timeline;

use dw_ir::types::Count;
use dw_ir::{BackendCapabilities, Call, Diagnostic, Flow, Node, Op, Profile, Schedule, Workflow};
use indexmap::IndexMap;
use serde_json::Value;

use crate::Limits;
use crate::check::arguments::complete_arguments;
use crate::check::{Analysis, check_isolated_node, check_workflow};
use crate::plan::build::PlanBuilder;
use crate::plan::contract::ContractKind;
use crate::plan::cost::build_timeline;
use crate::plan::node::{Operation, PlanNode, PlannedCall};

/// The operator's settings for a run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `None` checks the workflow for any arguments that its schema allows.
    pub args: Option<Value>,
    /// Overrides `runtime.profile`.
    pub profile: Option<Profile>,
    /// The profile of the run being resumed. Applies if neither `profile` nor `runtime.profile` is set.
    pub previous_profile: Option<Profile>,
    /// Overrides `runtime.maxTokens`.
    pub max_tokens: Option<u64>,
    /// Whether the run may have writers. `None` skips the check, as `validate` does.
    pub allow_mutation: Option<bool>,
    /// The capabilities of the run's backend. `None` if no backend has been chosen.
    pub backend: Option<BackendCapabilities>,
}

/// A workflow that passed [`check`], with its cost bounds and its executable form.
#[derive(Debug)]
pub struct Plan {
    workflow: Workflow,
    analysis: Analysis,
    /// The value of [`Self::remaining_path`] for each top-level phase.
    remaining_depths: Vec<u64>,
    builder: PlanBuilder,
    root: Operation,
    components: IndexMap<String, Operation>,
}

impl Plan {
    /// The IR from which the plan was built.
    pub fn workflow(&self) -> &Workflow {
        &self.workflow
    }

    /// The arguments with the schema's defaults applied, or `None` in a plan for any valid arguments.
    pub fn args(&self) -> Option<&Value> {
        self.analysis.args.as_ref()
    }

    /// The effective limits, after the operator's [`Options`].
    pub fn limits(&self) -> Limits {
        self.analysis.limits
    }

    /// The minimum and maximum call count of a run that completes.
    pub fn calls(&self) -> Count {
        self.analysis.calls
    }

    /// The schedule of the top-level phases.
    pub fn schedule(&self) -> Schedule {
        get_schedule(&self.workflow)
    }

    /// The length of the longest chain of calls from the start of the top-level phase at index `phase` to the end of
    /// the run.
    pub fn get_remaining_depth(&self, phase: usize) -> u64 {
        self.remaining_depths.get(phase).copied().unwrap_or(0)
    }

    /// The executable form of the workflow's body.
    pub fn root(&self) -> &Operation {
        &self.root
    }

    /// The executable form of the component `name`, which a model can call as a tool.
    pub fn get_component(&self, name: &str) -> Option<&Operation> {
        self.components.get(name)
    }

    /// Whether the workflow has a writer, or is a script with requests that analysis cannot see.
    pub fn may_have_writers(&self) -> bool {
        self.workflow.body.nodes().any(|phase| phase.contains(|op| matches!(op, Op::Mutate(_) | Op::Unknown)))
    }

    /// Checks and plans a node that a script requests at run time. The error holds all of the node's diagnostics.
    pub fn plan_request(&self, node: &Node) -> Result<PlanNode, Vec<Diagnostic>> {
        let diagnostics = check_isolated_node(node);
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(diagnostics);
        }
        self.builder.build_isolated_node(node).map_err(|diagnostic| vec![*diagnostic])
    }

    /// Plans a variant of one of the workflow's own calls, without checking it again.
    pub fn plan_call(&self, call: &Call) -> PlannedCall {
        self.builder.build_call(call, ContractKind::Answer)
    }

    pub(crate) fn analysis(&self) -> &Analysis {
        &self.analysis
    }
}

fn get_schedule(workflow: &Workflow) -> Schedule {
    if let Flow::Phases { schedule, .. } = workflow.body.flow() { *schedule } else { Schedule::Sequential }
}

/// Checks `workflow` and appends to `diagnostics`. Returns a plan only if `diagnostics` then contains no error,
/// including the frontend's.
pub fn check(workflow: Workflow, options: &Options, diagnostics: &mut Vec<Diagnostic>) -> Option<Plan> {
    let analysis = check_workflow(&workflow, options, diagnostics);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return None;
    }
    let remaining_depths = build_timeline(&workflow.body, &analysis.costs, get_schedule(&workflow)).remaining_depths;
    let builder = PlanBuilder::new(analysis.limits.concurrency);
    let mut build_root = |region, priorities: &[u64]| {
        builder.build_root(region, priorities).map_err(|diagnostic| diagnostics.push(*diagnostic)).ok()
    };
    let root = build_root(&workflow.body, &remaining_depths)?;
    let components = workflow.composition.iter().flat_map(|composition| &composition.components);
    let components =
        components.map(|(name, body)| Some((name.clone(), build_root(body, &[])?))).collect::<Option<_>>()?;
    Some(Plan { workflow, analysis, remaining_depths, builder, root, components })
}

/// Whether a run needs no arguments, because each is optional or has a default.
pub fn needs_no_arguments(workflow: &Workflow) -> bool {
    complete_arguments(&workflow.args, &serde_json::json!({}), &mut Vec::new()).is_some()
}
