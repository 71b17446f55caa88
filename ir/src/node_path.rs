//! The position of a node in a running workflow.
//!
//! A [`NodePath`] is built by appending segments and is never parsed. Its `Display` output is the id under which the
//! journal stores the node, so that output is part of the stored format and must not change.

use std::fmt;
use std::sync::Arc;

use crate::{Node, Op};

/// One step from a node to something inside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum PathSegment {
    /// A phase, stage, branch or call, by name.
    Node(Arc<str>),
    /// A pipeline item, by key.
    Item(Arc<str>),
    /// A loop iteration, from 0.
    Iteration(u32),
    /// A component that a model called as a tool. `number` is unique within an execution.
    Invocation { component: Arc<str>, number: u32 },
    /// A writer's repair round, from 1.
    Repair(u32),
    /// The verifier of a worker.
    Verifier,
    /// One of a worker's `verification.commands`, from 1.
    Check(u32),
    /// One of the `runtime.setup` commands, from 1.
    Setup(u32),
}

/// A list of segments from the workflow's root to a node, to any depth. The default is the root.
///
/// Node names are joined with `/`. An item key or iteration number follows the name of the node that it repeats:
/// iteration 2 of the agent `fix`, in the loop `retry`, for item `api` of the phase `each`, is `each/retry.api/fix.2`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodePath(Vec<PathSegment>);

impl NodePath {
    /// A path of one segment, which displays as `name`: a top-level phase, or an id read from a journal.
    pub fn new(name: impl Into<Arc<str>>) -> Self {
        Self(vec![PathSegment::Node(name.into())])
    }

    /// The path of a node that a script requests in `phase`. An approval is identified by its name alone.
    pub fn for_script_request(phase: &str, node: &Node) -> Self {
        let name = node.name.as_str();
        if matches!(node.op, Op::Approval(_)) { Self::new(name) } else { Self::new(phase).join_node(name) }
    }

    /// Appends the child node `name`.
    pub fn join_node(&self, name: impl Into<Arc<str>>) -> Self {
        self.join_segment(PathSegment::Node(name.into()))
    }

    /// Appends the pipeline item with `key`.
    pub fn join_item(&self, key: impl Into<Arc<str>>) -> Self {
        self.join_segment(PathSegment::Item(key.into()))
    }

    /// Appends a loop's `iteration`, which counts from 0.
    pub fn join_iteration(&self, iteration: u32) -> Self {
        self.join_segment(PathSegment::Iteration(iteration))
    }

    /// Appends invocation `number` of `component`.
    pub fn join_invocation(&self, component: impl Into<Arc<str>>, number: u32) -> Self {
        self.join_segment(PathSegment::Invocation { component: component.into(), number })
    }

    /// Appends a writer's `round`. Round 0 has the writer's own path, and each later round is a repair.
    pub fn join_round(&self, round: u32) -> Self {
        if round == 0 { self.clone() } else { self.join_segment(PathSegment::Repair(round)) }
    }

    /// Appends a worker's verifier.
    pub fn join_verifier(&self) -> Self {
        self.join_segment(PathSegment::Verifier)
    }

    /// Appends a worker's check `number`, which counts from 1.
    pub fn join_check(&self, number: u32) -> Self {
        self.join_segment(PathSegment::Check(number))
    }

    /// Appends setup command `number`, which counts from 1.
    pub fn join_setup(&self, number: u32) -> Self {
        self.join_segment(PathSegment::Setup(number))
    }

    fn join_segment(&self, segment: PathSegment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    /// The ids that a node with operation `op` at this path can record: its own and, for a writer, those of every
    /// repair and verifier.
    pub fn list_recorded_ids(&self, op: &Op) -> Vec<String> {
        let Op::Mutate(mutate) = op else { return vec![self.to_string()] };
        let workers = (0..=mutate.repairs).map(|round| self.join_round(round));
        workers.flat_map(|worker| [worker.to_string(), worker.join_verifier().to_string()]).collect()
    }
}

impl fmt::Display for NodePath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        use PathSegment::{Check, Invocation, Item, Iteration, Node, Repair, Setup, Verifier};
        // The invocation number is unique, so the id omits the callers between the top-level phase and the component.
        if let [Node(phase), callers @ .., Node(name)] = &self.0[..]
            && let Some(Invocation { component, number }) = callers.iter().rfind(|it| matches!(it, Invocation { .. }))
        {
            return write!(out, "{phase}/{component}.{name}.{number}");
        }
        let mut segments = self.0.iter().enumerate().peekable();
        while let Some((index, segment)) = segments.next() {
            if let Item(_) | Iteration(_) = segment
                && let Some((_, Node(name))) = segments.next_if(|(_, next)| matches!(next, Node(_)))
            {
                write!(out, "/{name}")?;
            }
            match segment {
                Node(name) if index == 0 => out.write_str(name),
                Node(name) => write!(out, "/{name}"),
                Item(key) => write!(out, ".{key}"),
                Iteration(iteration) => write!(out, ".{iteration}"),
                Invocation { component, number } => write!(out, "/{component}.{number}"),
                Repair(round) => write!(out, ".repair.{round}"),
                Verifier => out.write_str(".verify"),
                Check(number) => write!(out, ".check.{number}"),
                Setup(number) => write!(out, ".setup.{number}"),
            }?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_display_as_the_ids_of_journal_version_1() {
        let phase = NodePath::new("review");
        let writer = phase.join_item("src-a.ts").join_node("fix");
        let callee = phase.join_node("ask").join_invocation("survey", 3).join_node("count").join_node("count");
        let nested_callee = callee.join_invocation("window", 4).join_node("cut").join_node("cut");
        let cases = [
            (phase.clone(), "review"),
            (phase.join_node("read"), "review/read"),
            (phase.join_iteration(0).join_node("draft"), "review/draft.0"),
            (writer.join_round(0), "review/fix.src-a.ts"),
            (writer.join_round(0).join_verifier(), "review/fix.src-a.ts.verify"),
            (writer.join_round(2).join_verifier(), "review/fix.src-a.ts.repair.2.verify"),
            (writer.join_round(1).join_check(1), "review/fix.src-a.ts.repair.1.check.1"),
            (writer.join_setup(2), "review/fix.src-a.ts.setup.2"),
            (callee, "review/survey.count.3"),
            (nested_callee, "review/window.cut.4"),
        ];
        for (path, expected) in cases {
            assert_eq!(path.to_string(), expected);
        }
    }

    #[test]
    fn a_loop_inside_a_pipeline_has_an_id_for_each_item_and_iteration() {
        let path = |key, iteration| NodePath::new("each").join_item(key).join_node("retry").join_iteration(iteration);
        let ids = [path("api", 0), path("api", 1), path("web", 0)].map(|path| path.join_node("fix").to_string());
        assert_eq!(ids, ["each/retry.api/fix.0", "each/retry.api/fix.1", "each/retry.web/fix.0"]);
    }
}
