//! Critical-path analysis of one phase region.
//!
//! Each call takes one unit of time, and each phase starts as soon as its dependencies have finished.

use std::cmp::Reverse;

use dw_ir::{Region, Schedule};
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};

/// The earliest-start schedule of a phase region. Each vector is indexed by phase, in declaration order.
#[derive(Debug)]
pub(crate) struct Timeline {
    depths: Vec<u64>,
    start_times: Vec<u64>,
    /// The length of the longest chain of calls from the start of each phase to the end of the region.
    pub remaining_depths: Vec<u64>,
    /// The next phase on that chain.
    successors: Vec<Option<usize>>,
}

impl Timeline {
    /// `depths` holds the duration of each of `phases`.
    pub fn new(phases: &Region, depths: Vec<u64>, schedule: Schedule) -> Self {
        let phase_count = depths.len();
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: Vec<_> = depths.iter().map(|_| graph.add_node(())).collect();
        let edges = match schedule {
            // Omits `after` edges: one that names a later phase is valid only under dataflow.
            Schedule::Sequential => (1..phase_count).map(|index| (index - 1, index)).collect::<Vec<_>>(),
            Schedule::Dataflow => phases.derive_dataflow_edges(),
        };
        graph.extend_with_edges(edges.into_iter().map(|(source, target)| (nodes[source], nodes[target])));
        let order = toposort(&graph, None).unwrap_or(nodes);
        let mut timeline = Self {
            start_times: vec![0; phase_count],
            remaining_depths: depths.clone(),
            successors: vec![None; phase_count],
            depths,
        };
        for &phase in &order {
            let end_time = timeline.start_times[phase.index()].saturating_add(timeline.depths[phase.index()]);
            for dependent in graph.neighbors(phase).map(NodeIndex::index) {
                timeline.start_times[dependent] = timeline.start_times[dependent].max(end_time);
            }
        }
        for &phase in order.iter().rev() {
            let successor = timeline.select_longest_chain(graph.neighbors(phase).map(NodeIndex::index));
            let successor_depth = successor.map_or(0, |successor| timeline.remaining_depths[successor]);
            timeline.remaining_depths[phase.index()] = timeline.depths[phase.index()].saturating_add(successor_depth);
            timeline.successors[phase.index()] = successor;
        }
        timeline
    }

    /// Returns the indices of the phases on the longest chain, and the chain's length in calls.
    pub fn find_critical_path(&self) -> (Vec<usize>, u64) {
        let first = self.select_longest_chain(0..self.depths.len());
        let path = std::iter::successors(first, |phase| self.successors[*phase]).take(self.depths.len());
        (path.collect(), first.map_or(0, |first| self.remaining_depths[first]))
    }

    /// The maximum number of concurrent calls, given the maximum of each phase in `widths`.
    pub fn compute_peak_width(&self, widths: impl Iterator<Item = u64>) -> u64 {
        let mut changes = Vec::new();
        for ((start, depth), width) in self.start_times.iter().zip(&self.depths).zip(widths) {
            changes.extend([(*start, i128::from(width)), (start.saturating_add(*depth), -i128::from(width))]);
        }
        changes.sort_unstable();
        let running_counts = changes.into_iter().scan(0, |running_count, (_, change)| {
            *running_count += change;
            Some(*running_count)
        });
        running_counts.max().map_or(0, |peak| u64::try_from(peak).unwrap_or(u64::MAX))
    }

    /// Returns the phase with the greatest remaining depth. A tie goes to the phase that is declared first.
    fn select_longest_chain(&self, phases: impl Iterator<Item = usize>) -> Option<usize> {
        phases.max_by_key(|phase| (self.remaining_depths[*phase], Reverse(*phase)))
    }
}
