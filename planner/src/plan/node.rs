//! The executable form of a workflow.
//!
//! Scopes, edges, workspace assignments and output contracts are resolved, and nothing is unknown. The executor reads
//! these types and never the IR's nodes or regions.

use std::sync::Arc;

use dw_ir::types::Comparable;
use dw_ir::{
    Approval, Call, Command, Edge, FailureKind, NodePath, OnError, Producer, Program, RecoveryTrigger, Region,
    Selector, SpannedValue, Template,
};
use indexmap::IndexSet;
use serde_json::Value;

use crate::assign_item_keys;
use crate::plan::contract::LazyContract;

/// A phase, stage or branch.
#[derive(Debug)]
pub struct PlanNode {
    /// The segment that the node adds to its parent's [`NodePath`].
    pub name: Arc<str>,
    /// The node is skipped if this is false.
    pub condition: Option<PlanCondition>,
    /// What the node does.
    pub operation: Operation,
}

/// A node's `when`.
#[derive(Debug)]
pub enum PlanCondition {
    /// The selected value is `true`. Null counts as false.
    IsTrue(Selector),
    /// The selected value equals the literal.
    Equals(Selector, Comparable),
    /// The selected value differs from the literal.
    NotEquals(Selector, Comparable),
}

/// The work of a node, or of a node's body.
#[derive(Debug)]
pub enum Operation {
    /// A read-only model call. Yields its answer.
    Call(Box<PlannedCall>),
    /// A call or command whose change is verified and integrated. Yields the accepted worker's output.
    Writer(Box<PlannedWriter>),
    /// A sandboxed program. Yields `{ok, exitCode, stdout, stderr}`.
    Command(Command),
    /// A question to a person. Yields `{approved: true}`.
    Approval(Approval),
    /// A graph of phases with its own `outputs` scope.
    Phases(PhaseGraph),
    /// Nodes in order, each with the previous output as `input`. Yields the last output.
    Sequence(Vec<PlanNode>),
    /// Nodes at the same time. Yields an object of their outputs, by name.
    Parallel(Parallel),
    /// A body for each item. Yields an array in item order.
    Pipeline(Box<Pipeline>),
    /// A body until its output says to stop. Yields that output.
    Loop(Box<PlannedLoop>),
    /// A body that handles the failure of an earlier phase.
    Recover(Box<Recovery>),
    /// A check of a value against a schema. Yields the value's normal form.
    Validate(Box<Validation>),
    /// A coordinator's bundle. Each request that the coordinator makes is planned when it is made.
    Script(Arc<str>),
}

/// A model call and the contract for its answer.
#[derive(Debug)]
pub struct PlannedCall {
    /// The prompt, input, model and permissions.
    pub call: Call,
    /// Validates the answer.
    pub contract: LazyContract,
}

/// A worker, and the verification of its change.
#[derive(Debug)]
pub struct PlannedWriter {
    /// The call or command that edits files.
    pub worker: Producer<PlannedCall>,
    /// The globs of the paths that the worker may change.
    pub ownership: Vec<Template>,
    /// The commands that must exit with 0 before the verifier is called.
    pub checks: Vec<Program>,
    /// The call that accepts or rejects a candidate. Only a command can lack one.
    pub verifier: Option<PlannedCall>,
    /// The number of rounds that may follow the first. Always 0 for a command.
    pub repairs: u32,
    /// `None` if the writer uses the workspace of an enclosing pipeline item or loop.
    pub workspace: Option<WorkspaceAssignment>,
}

/// A task branch and worktree that a node holds while it runs.
#[derive(Debug, PartialEq, Eq)]
pub struct WorkspaceAssignment {
    /// The author's `workspaceKey`.
    pub(crate) declared_key: Option<String>,
    /// Whether any writing agent in the workspace has network access, which is then the default of its commands.
    pub has_network: bool,
}

/// The node that holds a [`WorkspaceAssignment`].
#[derive(Clone, Copy, Debug)]
pub enum WorkspaceOwner<'a> {
    /// A writer outside any pipeline item or loop.
    Writer,
    /// A loop, for all of its iterations.
    Loop,
    /// The pipeline item with this key.
    Item(&'a str),
}

impl WorkspaceAssignment {
    /// The workspace's key, for the `owner` at `path`. It is part of a worker's fingerprint and of its branch name.
    pub fn format_key(&self, owner: WorkspaceOwner, path: &NodePath) -> String {
        match (owner, &self.declared_key) {
            (WorkspaceOwner::Item(key), _) => format!("{path}-{key}"),
            (WorkspaceOwner::Writer | WorkspaceOwner::Loop, Some(key)) => key.clone(),
            (WorkspaceOwner::Writer, None) => path.to_string(),
            (WorkspaceOwner::Loop, None) => format!("{path}-loop"),
        }
    }
}

/// An acyclic graph of phases.
#[derive(Debug)]
pub struct PhaseGraph {
    /// In declaration order.
    pub phases: Vec<PlanPhase>,
    /// The phases' names, at their indexes. A phase can read the outputs at lower indexes, and none outside this graph.
    pub scope: Arc<IndexSet<Arc<str>>>,
    /// Selects the graph's output. Without it, the output is that of the last phase.
    pub result: Option<Selector>,
}

/// A node of a [`PhaseGraph`], with its edges.
#[derive(Debug)]
pub struct PlanPhase {
    /// The phase itself.
    pub node: PlanNode,
    /// The number of incoming edges.
    pub dependency_count: usize,
    /// The outgoing edges, in order of their targets' indexes.
    pub dependents: Vec<(usize, Edge)>,
    /// The scheduling priority of the phase's calls: the longest chain of calls from its start to the end of the run.
    /// `None` in a nested graph, whose calls have the priority of the enclosing phase.
    pub priority: Option<u64>,
    /// The phases that can handle a failure of this one, in declaration order.
    pub recoveries: Vec<RecoveryRule>,
}

/// States that a phase handles some failures of another.
#[derive(Clone, Debug)]
pub struct RecoveryRule {
    /// The name of the recovery phase.
    pub phase: Arc<str>,
    pub(crate) covers_faults: bool,
}

impl RecoveryRule {
    /// Whether the recovery phase handles a failure of `kind`.
    pub fn covers_failure(&self, kind: FailureKind) -> bool {
        match kind.classify().recovery {
            RecoveryTrigger::BadAnswer => true,
            RecoveryTrigger::Fault => self.covers_faults,
            RecoveryTrigger::Never => false,
        }
    }
}

/// Branches that run at the same time.
#[derive(Debug)]
pub struct Parallel {
    /// In declaration order.
    pub branches: Vec<PlanNode>,
    /// What a branch's recoverable failure does.
    pub on_error: OnError,
}

/// A body that runs for each item, with `item`, `index` and `input` bound.
#[derive(Debug)]
pub struct Pipeline {
    /// Where the items come from.
    pub items: ItemSource,
    /// The maximum number of items in progress.
    pub concurrency: u32,
    /// What an item's recoverable failure does.
    pub on_error: OnError,
    /// The workspace that each item holds, if the body has a writer.
    pub workspace: Option<WorkspaceAssignment>,
    /// The work for one item.
    pub body: Operation,
    pub(crate) key: Option<Selector>,
    /// The source of `body`, from which the ids that an item key would produce are derived.
    pub(crate) stages: Region,
}

/// The items of a [`Pipeline`].
#[derive(Debug)]
pub enum ItemSource {
    /// Items written in the workflow.
    Literal(Vec<SpannedValue>),
    /// An array that is selected at run time.
    Selector(Selector),
}

impl Pipeline {
    /// One key for each of `items`, such that no two calls of the pipeline have the same id.
    pub fn assign_item_keys(&self, items: &[Value]) -> Result<Vec<String>, String> {
        assign_item_keys(items, self.key.as_ref(), &self.stages)
    }
}

/// A body that repeats, with `iteration` and `input` bound.
#[derive(Debug)]
pub struct PlannedLoop {
    /// `input` in iteration 0.
    pub initial: Value,
    /// The loop fails after this many iterations.
    pub max_iterations: u32,
    /// Starts at an iteration's output, and ends the loop if its value is `true`.
    pub until: Selector,
    /// The workspace that the loop holds, if its body has a writer and no enclosing node holds one.
    pub workspace: Option<WorkspaceAssignment>,
    /// The work of one iteration.
    pub body: Operation,
}

/// A phase that runs only if its target failed. Otherwise it yields the output of the phase before it.
#[derive(Debug)]
pub struct Recovery {
    /// The index of the target in the same [`PhaseGraph`].
    pub target: usize,
    /// Runs with `input` bound to the target's failure.
    pub body: Operation,
}

/// A check of a value against a schema.
#[derive(Debug)]
pub struct Validation {
    /// The value to check.
    pub value: Selector,
    /// The schema to check it against.
    pub contract: LazyContract,
    /// Whether an invalid value is reported and returned unchanged, instead of failing the phase.
    pub degrade: bool,
}
