//! Builds the executable form of a checked workflow.
//!
//! Workspace rule: the outermost pipeline item or loop that reaches a writer through sequences and loops alone holds one
//! workspace for all of those writers. Parallel branches, the items of a nested pipeline and nested phases can run at
//! the same time, so each of them gets workspaces of its own.

use std::sync::Arc;

use dw_ir::types::Comparable;
use dw_ir::{
    Call, Condition, Diagnostic, Flow, Items, Loop, Map, Mutate, Node, OnError, Op, Producer, Region, Selector,
};
use indexmap::IndexSet;

use crate::codes;
use crate::plan::contract::{ContractCache, ContractKind};
use crate::plan::node::{
    ItemSource, Operation, Parallel, PhaseGraph, Pipeline, PlanCondition, PlanNode, PlanPhase, PlannedCall,
    PlannedLoop, PlannedWriter, Recovery, RecoveryRule, Validation, WorkspaceAssignment,
};

type BuildResult<T> = Result<T, Box<Diagnostic>>;

#[derive(Debug)]
pub(crate) struct PlanBuilder {
    contracts: ContractCache,
    /// The run's concurrency limit, which is also the default for a pipeline.
    concurrency: u32,
}

/// What a node's ancestors have decided.
#[derive(Clone, Copy, Default)]
struct Ancestry<'a> {
    holds_workspace: bool,
    /// The scope of the graph of which the node is a phase.
    sibling_phases: Option<&'a IndexSet<Arc<str>>>,
}

impl PlanBuilder {
    pub fn new(concurrency: u32) -> Self {
        Self { contracts: ContractCache::default(), concurrency }
    }

    /// Builds a workflow's body or a component. `priorities` has an entry for each top-level phase, or none.
    pub fn build_root(&self, region: &Region, priorities: &[u64]) -> BuildResult<Operation> {
        let mut root = self.build_region(region, OnError::Fail, false)?;
        if let Operation::Phases(graph) = &mut root {
            graph.phases.iter_mut().zip(priorities).for_each(|(phase, priority)| phase.priority = Some(*priority));
        }
        Ok(root)
    }

    /// Builds a node that has no ancestors, such as a script's request.
    pub fn build_isolated_node(&self, node: &Node) -> BuildResult<PlanNode> {
        self.build_node(node, Ancestry::default())
    }

    pub fn build_call(&self, call: &Call, kind: ContractKind) -> PlannedCall {
        PlannedCall { call: call.clone(), contract: self.contracts.declare_contract(kind, &call.output) }
    }

    fn build_region(&self, region: &Region, on_error: OnError, holds_workspace: bool) -> BuildResult<Operation> {
        let build_nodes = |holds_workspace| {
            let ancestry = Ancestry { holds_workspace, sibling_phases: None };
            region.nodes().map(|node| self.build_node(node, ancestry)).collect::<BuildResult<_>>()
        };
        Ok(match region.flow() {
            Flow::Phases { result, .. } => Operation::Phases(self.build_graph(region, result.clone())?),
            Flow::Branches => Operation::Parallel(Parallel { branches: build_nodes(false)?, on_error }),
            Flow::Stages | Flow::Choice => Operation::Sequence(build_nodes(holds_workspace)?),
        })
    }

    fn build_graph(&self, region: &Region, result: Option<Selector>) -> BuildResult<PhaseGraph> {
        let scope: IndexSet<Arc<str>> = region.nodes().map(|phase| phase.name.as_str().into()).collect();
        let ancestry = Ancestry { holds_workspace: false, sibling_phases: Some(&scope) };
        let mut phases = Vec::with_capacity(scope.len());
        for phase in region.nodes() {
            let node = self.build_node(phase, ancestry)?;
            let (dependents, recoveries) = Default::default();
            phases.push(PlanPhase { node, dependency_count: 0, dependents, priority: None, recoveries });
        }
        for edge in region.graph().raw_edges() {
            phases[edge.source().index()].dependents.push((edge.target().index(), edge.weight));
            phases[edge.target().index()].dependency_count += 1;
        }
        for (index, source) in region.nodes().enumerate() {
            phases[index].dependents.sort_unstable();
            if let (Op::Recover(recover), Operation::Recover(recovery)) = (&source.op, &phases[index].node.operation) {
                let rule =
                    RecoveryRule { phase: phases[index].node.name.clone(), covers_faults: recover.covers_faults };
                let target = recovery.target;
                phases[target].recoveries.push(rule);
            }
        }
        Ok(PhaseGraph { phases, scope: Arc::new(scope), result })
    }

    fn build_node(&self, node: &Node, ancestry: Ancestry) -> BuildResult<PlanNode> {
        let Ancestry { holds_workspace, sibling_phases } = ancestry;
        let operation = match &node.op {
            Op::Call(call) => Operation::Call(Box::new(self.build_call(call, ContractKind::Answer))),
            Op::Mutate(mutate) => Operation::Writer(Box::new(self.build_writer(mutate, holds_workspace))),
            Op::Command(command) => Operation::Command(command.clone()),
            Op::Approval(approval) => Operation::Approval(approval.clone()),
            Op::Scope(scope) => self.build_region(&scope.body, scope.on_error, holds_workspace)?,
            Op::Map(map) => Operation::Pipeline(Box::new(self.build_pipeline(node, map)?)),
            Op::Loop(repeat) => Operation::Loop(Box::new(self.build_loop(node, repeat, holds_workspace)?)),
            Op::Recover(recover) => {
                let target = sibling_phases.and_then(|phases| phases.get_index_of(recover.target.as_str()));
                let target = target.ok_or_else(|| report_unknown_part(node, "target phase"))?;
                let body = self.build_region(&recover.body, OnError::Fail, holds_workspace)?;
                Operation::Recover(Box::new(Recovery { target, body }))
            }
            Op::Validate(validate) => Operation::Validate(Box::new(Validation {
                value: validate.value.clone(),
                contract: self.contracts.declare_contract(ContractKind::Answer, &validate.schema),
                degrade: validate.degrade,
            })),
            Op::Script(script) => Operation::Script(script.bundle.clone()),
            Op::Unknown => return Err(report_unknown_part(node, "operation")),
        };
        Ok(PlanNode { name: node.name.as_str().into(), condition: build_condition(node)?, operation })
    }

    fn build_writer(&self, mutate: &Mutate, holds_workspace: bool) -> PlannedWriter {
        PlannedWriter {
            worker: match &mutate.worker {
                Producer::Agent(call) => Producer::Agent(self.build_call(call, ContractKind::Answer)),
                Producer::Command(command) => Producer::Command(command.clone()),
            },
            ownership: mutate.ownership.clone(),
            checks: mutate.checks.clone(),
            verifier: mutate.verifier.as_ref().map(|verifier| self.build_call(verifier, ContractKind::Verdict)),
            repairs: mutate.repairs,
            workspace: assign_workspace(&[mutate]).filter(|_| !holds_workspace),
        }
    }

    fn build_pipeline(&self, node: &Node, map: &Map) -> BuildResult<Pipeline> {
        let items = match &map.items {
            Items::Literal(items) => ItemSource::Literal(items.value.clone()),
            Items::Select(selector) => ItemSource::Selector(selector.clone()),
            Items::Unknown => return Err(report_unknown_part(node, "`items`")),
        };
        let workspace = assign_workspace(&list_sequential_writers(&map.body));
        Ok(Pipeline {
            items,
            concurrency: map.concurrency.unwrap_or(self.concurrency),
            on_error: map.on_error,
            body: self.build_region(&map.body, OnError::Fail, workspace.is_some())?,
            workspace,
            key: map.key.clone(),
            stages: map.body.clone(),
        })
    }

    fn build_loop(&self, node: &Node, repeat: &Loop, holds_workspace: bool) -> BuildResult<PlannedLoop> {
        let workspace = assign_workspace(&list_sequential_writers(&repeat.body)).filter(|_| !holds_workspace);
        let max_iterations = repeat.max_iterations.as_deref().copied();
        Ok(PlannedLoop {
            initial: repeat.initial.clone(),
            max_iterations: max_iterations.ok_or_else(|| report_unknown_part(node, "`maxIterations`"))?,
            until: repeat.until.clone().ok_or_else(|| report_unknown_part(node, "`until`"))?,
            body: self.build_region(&repeat.body, OnError::Fail, holds_workspace || workspace.is_some())?,
            workspace,
        })
    }
}

fn build_condition(node: &Node) -> BuildResult<Option<PlanCondition>> {
    let Some(condition) = &node.when else { return Ok(None) };
    Ok(Some(match condition {
        Condition::IsTrue(selector) => PlanCondition::IsTrue(selector.clone()),
        Condition::Equals(selector, literal) => {
            PlanCondition::Equals(selector.clone(), Comparable::new(literal.value.clone()))
        }
        Condition::NotEquals(selector, literal) => {
            PlanCondition::NotEquals(selector.clone(), Comparable::new(literal.value.clone()))
        }
        Condition::Branch | Condition::Unknown => return Err(report_unknown_part(node, "`when`")),
    }))
}

/// The writers that `region` reaches through sequences and loops alone, so that no two of them run at the same time.
fn list_sequential_writers(region: &Region) -> Vec<&Mutate> {
    if !matches!(region.flow(), Flow::Stages | Flow::Choice) {
        return Vec::new();
    }
    let writers = region.nodes().flat_map(|node| match &node.op {
        Op::Mutate(mutate) => vec![&**mutate],
        Op::Scope(scope) => list_sequential_writers(&scope.body),
        Op::Loop(repeat) => list_sequential_writers(&repeat.body),
        Op::Recover(recover) => list_sequential_writers(&recover.body),
        Op::Call(_) | Op::Command(_) | Op::Approval(_) | Op::Map(_) | Op::Validate(_) | Op::Script(_) | Op::Unknown => {
            Vec::new()
        }
    });
    writers.collect()
}

/// The workspace that `writers` share, or `None` if there is no writer.
fn assign_workspace(writers: &[&Mutate]) -> Option<WorkspaceAssignment> {
    Some(WorkspaceAssignment {
        declared_key: writers.first()?.workspace_key.as_deref().cloned(),
        has_network: writers.iter().filter_map(|writer| writer.worker.as_agent()).any(|call| call.permissions.network),
    })
}

/// A frontend leaves an unknown part only where it has reported an error, so only hand-built IR can reach this.
fn report_unknown_part(node: &Node, part: &str) -> Box<Diagnostic> {
    let message = format!("`{}` cannot be planned, because its {part} is unknown", node.name.value);
    Diagnostic::error(codes::WRONG_TYPE, node.span(), message).into()
}
