//! Graphs of nodes. Edges are derived from the nodes' selectors and `after` lists, and are never supplied separately.
//!
//! Each [`Flow::Phases`] region is a closed scope for `outputs` and `after`: no edge crosses a region's boundary.

use std::collections::HashMap;

use petgraph::graph::{DiGraph, NodeIndex};

use crate::{Node, Op, Root, Selector};

/// A graph whose node indices are in declaration order. Only `after` can create a backward edge, and therefore a cycle,
/// which the checker rejects.
#[derive(Clone, Debug)]
pub struct Region {
    graph: DiGraph<Node, Edge>,
    flow: Flow,
}

/// How a region schedules its nodes and computes its value.
#[derive(Clone, Debug)]
pub enum Flow {
    /// A DAG of phases. The region binds a new `outputs`, in which each phase sees only the earlier phases of this
    /// region.
    Phases {
        /// Determines the region's order edges.
        schedule: Schedule,
        /// Selects the region's value. `None` yields the output of the last phase.
        result: Option<Selector>,
    },
    /// Runs all nodes concurrently. Yields an object of name to value, in declaration order.
    Branches,
    /// Runs the nodes in order, passing each value to the next node as `input`. Yields the last value.
    Stages,
    /// At most one node runs. Occurs only in a script's outline.
    Choice,
}

/// When the phases of a region start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Schedule {
    /// Each phase starts when the previous phase has finished.
    #[default]
    Sequential,
    /// A read-only phase starts when the phases that it reads or lists in `after` have finished.
    Dataflow,
}

/// The kind of a dependency between two nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Edge {
    /// The target reads the source's value.
    Data,
    /// The target only waits for the source.
    Order,
}

impl Region {
    /// Creates a region of `nodes`, in declaration order, and derives its edges.
    pub fn new(flow: Flow, nodes: Vec<Node>) -> Self {
        let edges = match &flow {
            Flow::Phases { schedule, .. } => derive_phase_edges(&nodes.iter().collect::<Vec<_>>(), *schedule),
            Flow::Branches | Flow::Choice => Vec::new(),
            Flow::Stages => (1..nodes.len()).map(|index| (index - 1, index, Edge::Data)).collect(),
        };
        let mut graph = DiGraph::with_capacity(nodes.len(), edges.len());
        for node in nodes {
            graph.add_node(node);
        }
        for (from, to, edge) in edges {
            graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), edge);
        }
        Self { graph, flow }
    }

    /// How the region schedules its nodes.
    pub fn flow(&self) -> &Flow {
        &self.flow
    }

    /// The dependency graph. An edge points from a dependency to its dependent.
    pub fn graph(&self) -> &DiGraph<Node, Edge> {
        &self.graph
    }

    /// The nodes in declaration order, excluding nested nodes.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = &Node> + ExactSizeIterator + Clone {
        self.graph.raw_nodes().iter().map(|node| &node.weight)
    }

    /// The `(source, target)` index pairs that these phases would have under [`Schedule::Dataflow`].
    pub fn derive_dataflow_edges(&self) -> Vec<(usize, usize)> {
        let edges = derive_phase_edges(&self.nodes().collect::<Vec<_>>(), Schedule::Dataflow);
        edges.into_iter().map(|(from, to, _)| (from, to)).collect()
    }
}

/// Returns at most one edge for each pair of phases. A read of an unknown or later phase has no edge; the checker
/// reports it.
fn derive_phase_edges(phases: &[&Node], schedule: Schedule) -> Vec<(usize, usize, Edge)> {
    let indices: HashMap<&str, usize> =
        phases.iter().enumerate().rev().map(|(index, phase)| (phase.name.as_str(), index)).collect();
    let mut edges = Vec::new();
    let mut last_barrier = None;
    // A phase that reads all of `outputs` depends on every earlier phase, so the next such phase needs edges only from
    // there on. This keeps the edge count linear.
    let mut last_reader_of_all_outputs = 0;
    for (index, phase) in phases.iter().enumerate() {
        let (mut sources, mut reads_all_outputs) = (Vec::new(), false);
        let find_earlier = |name: &str| indices.get(name).copied().filter(|source| *source < index);
        phase.walk_outputs_scope(&mut |node| {
            for selector in node.list_selectors().into_iter().filter(|selector| selector.root() == Some(Root::Outputs))
            {
                match selector.segments().get(1) {
                    Some(name) => sources.extend(find_earlier(name).map(|source| (source, Edge::Data))),
                    None => reads_all_outputs = true,
                }
            }
        });
        if reads_all_outputs {
            sources.extend((last_reader_of_all_outputs..index).map(|source| (source, Edge::Data)));
            last_reader_of_all_outputs = index;
        }
        if let Op::Recover(recover) = &phase.op {
            sources.extend(find_earlier(&recover.target).map(|source| (source, Edge::Data)));
        }
        let awaited = phase.after.iter().filter_map(|name| indices.get(name.as_str()));
        sources.extend(awaited.map(|source| (*source, Edge::Order)));
        if schedule == Schedule::Sequential || is_barrier(phase) {
            sources.extend((last_barrier.unwrap_or(0)..index).map(|source| (source, Edge::Order)));
            last_barrier = Some(index);
        } else {
            sources.extend(last_barrier.map(|source| (source, Edge::Order)));
        }
        sources.sort_unstable();
        sources.dedup_by_key(|(source, _)| *source);
        edges.extend(sources.into_iter().map(|(source, edge)| (source, index, edge)));
    }
    edges
}

/// Whether `phase` has side effects that later phases may depend on without reading its output.
pub fn is_barrier(phase: &Node) -> bool {
    phase.contains(|op| matches!(op, Op::Mutate(_) | Op::Command(_) | Op::Approval(_) | Op::Script(_)))
}
