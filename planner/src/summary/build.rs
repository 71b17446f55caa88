//! Builds the [`PlanSummary`] of a plan.

use dw_ir::types::Count;
use dw_ir::{
    Call, CommandMode, Condition, Edge, Flow, Input, Items, Node, OnError, Op, Region, Root, Schedule, Template,
};

use super::{Agent, CriticalPath, CriticalPaths, PlanSummary, SUMMARY_VERSION, Step, StepKind, SummaryEdge, WriteMode};
use crate::Plan;
use crate::plan::constants::ConstantEnvironment;
use crate::plan::cost::{ConstantItem, NodeCost, build_timeline, find_script_outline, sum_calls};

impl Plan {
    /// Describes the plan as data, with the arguments and constant items substituted into its templates.
    pub fn summarize(&self) -> PlanSummary {
        let (workflow, analysis) = (self.workflow(), self.analysis());
        let constants = ConstantEnvironment { args: self.args(), ..ConstantEnvironment::default() };
        let script = find_script_outline(workflow, &analysis.costs);
        let (region, costs) = script.unwrap_or((&workflow.body, &analysis.costs));
        let phases = summarize_region(region, costs, constants, &[]);
        let timeline =
            |schedule| build_timeline(region, costs, if script.is_some() { Schedule::Sequential } else { schedule });
        // A timeline includes mutually exclusive phases, so its figures are capped at the maximum call count.
        let max_calls = self.calls().max.unwrap_or(u64::MAX);
        let path = |schedule| {
            let (indices, calls) = timeline(schedule).find_critical_path();
            CriticalPath {
                calls: calls.min(max_calls),
                phases: indices.into_iter().map(|index| phases[index].id.clone()).collect(),
            }
        };
        let widths = region.nodes().zip(costs).map(|(phase, cost)| cost.compute_width(phase));
        let components = workflow.composition.iter().flat_map(|composition| &composition.components);
        let component = |((id, region), costs): ((&String, _), &Vec<_>)| Step {
            id: id.clone(),
            kind: StepKind::Component,
            calls: sum_calls(costs),
            steps: summarize_region(region, costs, ConstantEnvironment::default(), &[]),
            ..Step::default()
        };
        PlanSummary {
            version: SUMMARY_VERSION,
            name: workflow.name.value.clone(),
            description: workflow.description.clone(),
            args: self.args().cloned(),
            calls: self.calls(),
            limits: self.limits(),
            peak_concurrency: timeline(self.schedule())
                .compute_peak_width(widths)
                .min(max_calls)
                .min(self.limits().concurrency.into()),
            schedule: self.schedule(),
            critical_path: CriticalPaths { sequential: path(Schedule::Sequential), dataflow: path(Schedule::Dataflow) },
            mutates: phases.iter().flat_map(Step::list_reachable_steps).any(|step| step.kind == StepKind::Writer),
            scripted: script.is_some(),
            setup: workflow.runtime.setup.iter().map(|program| constants.render_program(program)).collect(),
            edges: list_edges(region, script.is_some()),
            result: match workflow.body.flow() {
                Flow::Phases { result, .. } => result.as_ref().map(ToString::to_string),
                Flow::Branches | Flow::Stages | Flow::Choice => None,
            },
            components: components.zip(&analysis.components).map(component).collect(),
            phases,
        }
    }
}

fn list_edges(phases: &Region, is_script: bool) -> Vec<SummaryEdge> {
    let summarize_edge = |edge: &petgraph::graph::Edge<Edge>| SummaryEdge {
        from: edge.source().index(),
        to: edge.target().index(),
        kind: if is_script { Edge::Order } else { edge.weight },
    };
    phases.graph().raw_edges().iter().map(summarize_edge).collect()
}

/// `items` are the constant items of the innermost enclosing pipeline.
fn summarize_region(
    region: &Region,
    costs: &[NodeCost],
    constants: ConstantEnvironment,
    items: &[ConstantItem],
) -> Vec<Step> {
    let summarize = |(index, (node, cost))| {
        let inherits_input = index == 0 || !matches!(region.flow(), Flow::Stages);
        let constants = ConstantEnvironment { input_is_item: constants.input_is_item && inherits_input, ..constants };
        summarize_node(node, cost, constants, items)
    };
    region.nodes().zip(costs).enumerate().map(summarize).collect()
}

fn summarize_node(node: &Node, cost: &NodeCost, constants: ConstantEnvironment, items: &[ConstantItem]) -> Step {
    let text = constants.render_node_text(node);
    let render_for_item = |(index, item): (usize, &ConstantItem)| {
        let constants = ConstantEnvironment { item: Some((index, &item.value)), ..constants };
        (item.key.clone(), constants.render_node_text(node))
    };
    let rendered_items = if depends_on_item(node) { items } else { &[] };
    let per_item = rendered_items.iter().enumerate().map(render_for_item).filter(|(_, rendered)| *rendered != text);
    let own_items = cost.items.as_deref().unwrap_or_default();
    let mut step = Step {
        id: node.name.value.clone(),
        calls: cost.calls,
        when: node.when.as_ref().map(format_condition),
        skipped: cost.run_count == Count::ZERO,
        after: node.after.iter().map(|name| name.value.clone()).collect(),
        items: own_items.iter().map(|item| (item.key.clone(), item.value.clone())).collect(),
        per_item: per_item.collect(),
        text,
        ..Step::default()
    };
    if let Some(body) = node.body() {
        let mut inner = constants.enter_body(node);
        inner.input_is_item |= node.binds_root(Root::Item);
        let inner_items = if node.binds_root(Root::Item) { own_items } else { items };
        step.steps = summarize_region(body, &cost.body, inner, inner_items);
        if let Flow::Phases { schedule, result } = body.flow() {
            step.schedule = Some(*schedule);
            step.edges = list_edges(body, false);
            step.result = result.as_ref().map(ToString::to_string);
        }
    }
    step.kind = fill_operation_fields(&node.op, cost, &mut step);
    step
}

fn depends_on_item(node: &Node) -> bool {
    let mut placeholders = node.list_templates().into_iter().flat_map(Template::placeholders);
    placeholders.any(|placeholder| matches!(placeholder.selector.root(), Some(Root::Item | Root::Index | Root::Input)))
}

/// Sets the fields of `step` that are specific to `op`, and returns the step's kind.
fn fill_operation_fields(op: &Op, cost: &NodeCost, step: &mut Step) -> StepKind {
    match op {
        Op::Call(call) => {
            step.agent = Some(summarize_call(call));
            StepKind::Agent
        }
        Op::Mutate(mutate) => {
            step.agent = mutate.worker.as_agent().map(summarize_call);
            if let Some(command) = mutate.worker.as_command() {
                step.mode = Some(WriteMode::Mutating);
                step.continues_on_error = command.allow_failure;
            }
            step.verifier = mutate.verifier.as_ref().map(summarize_call);
            step.repairs = Some(mutate.repairs);
            step.workspace_key = mutate.workspace_key.as_deref().cloned();
            StepKind::Writer
        }
        Op::Command(command) => {
            step.continues_on_error = command.allow_failure;
            step.mode = (command.mode == CommandMode::Build).then_some(WriteMode::Build);
            StepKind::Command
        }
        Op::Approval(_) => StepKind::Approval,
        Op::Scope(scope) => {
            step.continues_on_error = scope.on_error == OnError::Continue;
            match scope.body.flow() {
                Flow::Branches => StepKind::Parallel,
                Flow::Choice => StepKind::Choice,
                Flow::Phases { .. } => StepKind::Phases,
                Flow::Stages => StepKind::Sequence,
            }
        }
        Op::Map(map) => {
            step.continues_on_error = map.on_error == OnError::Continue;
            step.subject = if let Items::Select(selector) = &map.items { Some(selector.to_string()) } else { None };
            step.repeats = Some(cost.repeat_count);
            step.key = map.key.as_ref().map(ToString::to_string);
            step.concurrency = map.concurrency;
            StepKind::Pipeline
        }
        Op::Loop(repeat) => {
            step.repeats = Some(cost.repeat_count);
            step.until = repeat.until.as_ref().map(ToString::to_string);
            if let Some(agent) = step.steps.first_mut().and_then(|first| first.agent.as_mut()) {
                agent.input = Some(repeat.initial.clone()).filter(|initial| !initial.is_null());
            }
            StepKind::Loop
        }
        Op::Recover(recover) => {
            step.subject = Some(recover.target.value.clone());
            StepKind::Recover
        }
        Op::Validate(validate) => {
            step.subject = Some(validate.value.to_string());
            step.continues_on_error = validate.degrade;
            StepKind::Validate
        }
        Op::Script(_) => StepKind::Sequence,
        Op::Unknown => StepKind::Unknown,
    }
}

fn summarize_call(call: &Call) -> Agent {
    Agent {
        model: call.model_selection.model.clone(),
        effort: call.model_selection.effort.clone(),
        sandbox: call.permissions.filesystem,
        network: call.permissions.network,
        tools: call.permissions.tools.clone(),
        callees: call.permissions.callees.clone(),
        role: call.role.clone(),
        input: if let Input::Literal(input) = &call.input {
            Some(input.clone()).filter(|input| !input.is_null())
        } else {
            None
        },
        output_schema: call.output.json().clone(),
        timeout_seconds: call.retry_policy.timeout.as_secs(),
        retries: call.retry_policy.retries,
    }
}

fn format_condition(condition: &Condition) -> String {
    match condition {
        Condition::IsTrue(selector) => selector.to_string(),
        Condition::Equals(selector, value) => format!("{selector} is {}", value.value),
        Condition::NotEquals(selector, value) => format!("{selector} is not {}", value.value),
        Condition::Branch | Condition::Unknown => "the script decides so".to_owned(),
    }
}
