//! The cost model: each node's total calls, its depth (sequential calls) and its width (concurrent calls).
//!
//! A tree of [`NodeCost`]s has the same shape as the tree of nodes that it describes.

use std::collections::HashMap;

use dw_ir::types::{Comparable, Count};
use dw_ir::{Flow, Map, Node, Op, Region, Schedule, Workflow};
use serde_json::Value;

use super::timeline::Timeline;

/// The bounds that the checker inferred for one node.
#[derive(Clone, Debug)]
pub(crate) struct NodeCost {
    /// How often the node's `when` holds: exactly 1, exactly 0, or 0 to 1.
    pub run_count: Count,
    /// Set if the node's `when` tests a value that is the same for every node of its region.
    pub condition: Option<EqualityCondition>,
    /// How often the body runs in one execution of the node: the number of items or iterations.
    pub repeat_count: Count,
    /// Includes nested nodes, repeats and `run_count`.
    pub calls: Count,
    /// A pipeline's items, if they are known before the run.
    pub items: Option<Vec<ConstantItem>>,
    /// One entry for each node of the body, in declaration order.
    pub body: Vec<NodeCost>,
}

/// A `when`, normalised so that mutually exclusive conditions can be detected.
#[derive(Clone, Debug)]
pub(crate) struct EqualityCondition {
    pub selector: String,
    pub value: Comparable,
    /// `false` for `notEquals`.
    pub is_equal: bool,
}

/// A pipeline item that is known before the run.
#[derive(Clone, Debug)]
pub(crate) struct ConstantItem {
    pub key: String,
    pub value: Value,
}

impl NodeCost {
    /// The cost of an unconditional node with no body.
    pub fn for_leaf(calls: Count) -> Self {
        Self { run_count: Count::ONE, condition: None, repeat_count: Count::ONE, calls, items: None, body: Vec::new() }
    }

    /// The cost of an unconditional node that runs `body` `repeat_count` times.
    pub fn for_body(repeat_count: Count, body: Vec<Self>) -> Self {
        let calls = repeat_count * sum_calls(&body);
        Self { repeat_count, body, ..Self::for_leaf(calls) }
    }

    /// The length of the longest chain of dependent calls in `node`. An unbounded count contributes a factor of 1.
    pub fn compute_depth(&self, node: &Node) -> u64 {
        let Some(body) = node.body().filter(|_| self.calls != Count::ZERO) else { return self.calls.max.unwrap_or(1) };
        let depths = body.nodes().zip(&self.body).map(|(node, cost)| cost.compute_depth(node));
        let body_depth = match body.flow() {
            Flow::Phases { schedule, .. } => build_timeline(body, &self.body, *schedule).find_critical_path().1,
            Flow::Branches | Flow::Choice => depths.max().unwrap_or(0),
            Flow::Stages => depths.fold(0, u64::saturating_add),
        };
        let is_chain = matches!(node.op, Op::Loop(_) | Op::Map(Map { is_chain: true, .. }));
        if is_chain { body_depth.saturating_mul(self.repeat_count.max.unwrap_or(1)) } else { body_depth }
    }

    /// The maximum number of concurrent calls in `node`, ignoring the run's concurrency limit. `u64::MAX` if unbounded.
    pub fn compute_width(&self, node: &Node) -> u64 {
        let Some(body) = node.body().filter(|_| self.calls != Count::ZERO) else {
            return self.calls.max.map_or(u64::MAX, |calls| calls.min(1));
        };
        let widths = body.nodes().zip(&self.body).map(|(node, cost)| cost.compute_width(node));
        let body_width = match body.flow() {
            Flow::Phases { schedule, .. } => build_timeline(body, &self.body, *schedule).compute_peak_width(widths),
            Flow::Branches => widths.fold(0, u64::saturating_add),
            Flow::Stages | Flow::Choice => widths.max().unwrap_or(0),
        };
        let Op::Map(map) = &node.op else { return body_width };
        let concurrent_items = self.repeat_count.max.into_iter().chain(map.concurrency.map(u64::from)).min();
        body_width.saturating_mul(concurrent_items.unwrap_or(u64::MAX))
    }
}

/// Schedules `phases`, whose costs are `costs`, under `schedule`. Nested phases keep their own schedule.
pub(crate) fn build_timeline(phases: &Region, costs: &[NodeCost], schedule: Schedule) -> Timeline {
    let depths = phases.nodes().zip(costs).map(|(phase, cost)| cost.compute_depth(phase));
    Timeline::new(phases, depths.collect(), schedule)
}

/// The total calls of the nodes of one region. The maximum excludes combinations of mutually exclusive conditions.
pub(crate) fn sum_calls(costs: &[NodeCost]) -> Count {
    let sum: Count = costs.iter().map(|cost| cost.calls).sum();
    let Some(mut max) = sum.max else { return sum };
    // For each selector and value: the calls under `equals`, and the calls under `notEquals`.
    let mut calls_by_condition = HashMap::<&str, HashMap<&Comparable, (u64, u64)>>::new();
    for (condition, calls) in costs.iter().filter_map(|cost| cost.condition.as_ref().zip(cost.calls.max)) {
        let (equal, unequal) =
            calls_by_condition.entry(&condition.selector).or_default().entry(&condition.value).or_default();
        *if condition.is_equal { equal } else { unequal } += calls;
    }
    for calls_by_value in calls_by_condition.values() {
        // The baseline is a value that no condition names, for which every `notEquals` holds and no `equals` does.
        max -= calls_by_value.values().map(|(equal, _)| equal).sum::<u64>();
        // A named value adds its `equals` calls to the baseline and removes its `notEquals` calls.
        max += calls_by_value.values().map(|(equal, unequal)| equal.saturating_sub(*unequal)).max().unwrap_or(0);
    }
    Count::between(sum.min, max.max(sum.min))
}

/// If the workflow is a script, returns its outline and the outline's costs. The outline holds the script's phases.
pub(crate) fn find_script_outline<'a>(
    workflow: &'a Workflow,
    costs: &'a [NodeCost],
) -> Option<(&'a Region, &'a [NodeCost])> {
    match (&workflow.body.nodes().next()?.op, costs) {
        (Op::Script(script), [cost]) => Some((&script.outline, &cost.body)),
        _ => None,
    }
}
