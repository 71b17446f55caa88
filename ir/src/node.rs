//! The nodes of a region and their operations.

use serde_json::Value;

use crate::{
    Call, Command, Flow, GlobKind, Input, Program, Recover, Region, Root, Script, Selector, Span, Spanned,
    SpannedValue, Template, Validate,
};

/// A named operation with its condition and ordering constraints.
#[derive(Clone, Debug)]
pub struct Node {
    /// The phase, agent or step id: one segment of the node's [`NodePath`](crate::NodePath).
    pub name: Spanned<String>,
    /// `None` if the node runs unconditionally.
    pub when: Option<Condition>,
    /// Phases of the same region that must finish first, although this node does not read their outputs.
    pub after: Vec<Spanned<String>>,
    /// The operation to execute if `when` holds.
    pub op: Op,
}

/// The operation of a node.
#[derive(Clone, Debug)]
pub enum Op {
    /// One read-only model call.
    Call(Box<Call>),
    /// A writer and its verification.
    Mutate(Box<Mutate>),
    /// A sandboxed program.
    Command(Command),
    /// A pause for the operator's decision.
    Approval(Approval),
    /// Runs a region once: an agent, command or parallel phase, or nested phases.
    Scope(Scope),
    /// A pipeline.
    Map(Map),
    /// A bounded loop.
    Loop(Loop),
    /// The failure handler of an earlier phase.
    Recover(Recover),
    /// Schema validation of a selected value.
    Validate(Validate),
    /// A coordinator that requests nodes at run time.
    Script(Script),
    /// An operation that cannot be analysed: a script passes its context to opaque code, or the source has a reported
    /// error. The output type and call count are unknown. Never executed.
    Unknown,
}

/// The `when` of a node. A skipped phase yields null, and a skipped stage yields its input.
#[derive(Clone, Debug)]
pub enum Condition {
    /// Holds if the selected value is `true`. Null counts as `false`.
    IsTrue(Selector),
    /// Holds if the selected value equals the constant, as [`Comparable`](crate::types::Comparable) defines equality.
    Equals(Selector, Spanned<Value>),
    /// The negation of `Equals`.
    NotEquals(Selector, Spanned<Value>),
    /// A branch in a script's outline. A run may never take the branch, so errors inside it are reported as warnings.
    Branch,
    /// A condition with a reported error, or a script step that only a short list or a caught failure skips.
    Unknown,
}

/// A call or command that changes files. The change is integrated only if it passes `checks` and `verifier`.
#[derive(Clone, Debug)]
pub struct Mutate {
    /// Makes the change. Its output is the node's output.
    pub worker: Producer,
    /// Globs of the paths that `worker` may change. A placeholder's value is a literal, never glob syntax.
    pub ownership: Vec<Template>,
    /// Commands that must exit with status 0 before the verifier is called.
    pub checks: Vec<Program>,
    /// The read-only call whose `accepted` field decides whether the change is integrated. Only a command can lack one.
    pub verifier: Option<Call>,
    /// The maximum number of additional worker calls after rejections. Always 0 for a command.
    pub repairs: u32,
    /// The `workspaceKey` that names the writer's branch and worktree. `None` derives the name from the node's
    /// position.
    pub workspace_key: Option<Spanned<String>>,
}

/// The source of a writer's change. `C` is the representation of a call: [`Call`] in the IR, or its planned form.
#[derive(Clone, Debug)]
pub enum Producer<C = Call> {
    /// A model call with write access.
    Agent(C),
    /// A command with `mode: mutating`. With `allow_failure`, its change is a candidate after any exit status.
    Command(Command),
}

impl<C> Producer<C> {
    /// The call, or `None` for a command.
    pub fn as_agent(&self) -> Option<&C> {
        if let Self::Agent(call) = self { Some(call) } else { None }
    }

    /// The command, or `None` for an agent.
    pub fn as_command(&self) -> Option<&Command> {
        if let Self::Command(command) = self { Some(command) } else { None }
    }
}

/// Yields `{approved: true}` when the operator approves. A rejection fails the run.
#[derive(Clone, Debug)]
pub struct Approval {
    /// The question shown to the operator.
    pub message: Template,
}

/// The handling of a failed branch or item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnError {
    /// The failure fails the enclosing node.
    #[default]
    Fail,
    /// Each branch or item yields `{ok, value, error}`. `value` is null after a failure, and `error` is null otherwise.
    Continue,
}

/// Runs `body` once and yields its value.
#[derive(Clone, Debug)]
pub struct Scope {
    /// Inherits every root, except that [`Flow::Phases`] binds a new `outputs`.
    pub body: Region,
    /// Applies only if `body` has [`Flow::Branches`].
    pub on_error: OnError,
}

/// Runs `body` for each item, with `item`, `index` and `input` bound, and yields an array in item order.
#[derive(Clone, Debug)]
pub struct Map {
    /// Evaluated outside the pipeline, so an enclosing pipeline's `item` is in scope.
    pub items: Items,
    /// Selects the key, relative to the item. `None` uses the item's hash.
    pub key: Option<Selector>,
    /// The maximum number of items in progress. `None` uses the run's concurrency limit.
    pub concurrency: Option<u32>,
    /// Whether each item waits for the previous item, as in a script's `for` loop.
    pub is_chain: bool,
    /// Applies to each item separately.
    pub on_error: OnError,
    /// The stages of one item.
    pub body: Region,
}

/// The source of a pipeline's items.
#[derive(Clone, Debug)]
pub enum Items {
    /// A list in the source.
    Literal(Spanned<Vec<SpannedValue>>),
    /// A selector that must resolve to an array.
    Select(Selector),
    /// A list that a script computes, or that has a reported error.
    Unknown,
}

/// Runs `body` with `iteration` and `input` bound until `until` holds, and yields the last iteration's output.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The value of `input` in iteration 0. Each later iteration receives the previous output.
    pub initial: Value,
    /// The loop fails if `until` is not `true` within this many iterations. `None` if a script computes the limit or it
    /// has a reported error.
    pub max_iterations: Option<Spanned<u32>>,
    /// Relative to the iteration's output; only `true` ends the loop. `None` if a script computes the condition or it
    /// has a reported error.
    pub until: Option<Selector>,
    /// The steps of one iteration.
    pub body: Region,
}

impl Condition {
    /// The tested selector, or `None` if the condition is opaque.
    pub fn selector(&self) -> Option<&Selector> {
        match self {
            Self::IsTrue(selector) | Self::Equals(selector, _) | Self::NotEquals(selector, _) => Some(selector),
            Self::Branch | Self::Unknown => None,
        }
    }
}

impl Node {
    /// Creates an unconditional node with no `after`.
    pub fn new(name: Spanned<String>, op: Op) -> Self {
        Self { name, when: None, after: Vec::new(), op }
    }

    /// The location of the node's name.
    pub fn span(&self) -> Span {
        self.name.span
    }

    /// The region nested in this node, or `None` for a leaf.
    pub fn body(&self) -> Option<&Region> {
        match &self.op {
            Op::Scope(Scope { body, .. })
            | Op::Map(Map { body, .. })
            | Op::Loop(Loop { body, .. })
            | Op::Recover(Recover { body, .. })
            | Op::Script(Script { outline: body, .. }) => Some(body),
            Op::Call(_) | Op::Mutate(_) | Op::Command(_) | Op::Approval(_) | Op::Validate(_) | Op::Unknown => None,
        }
    }

    /// Visits this node, then every node nested in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        self.body().into_iter().flat_map(Region::nodes).for_each(|node| node.walk(visit));
    }

    /// Visits this node and the nested nodes that share its `outputs` root. Nested phases bind their own `outputs`, so
    /// they are not visited.
    pub fn walk_outputs_scope<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        let body = self.body().filter(|_| !self.binds_root(Root::Outputs));
        body.into_iter().flat_map(Region::nodes).for_each(|node| node.walk_outputs_scope(visit));
    }

    /// Whether `root` has a new value on entry to this node's body, which shadows any value outside the node.
    pub fn binds_root(&self, root: Root) -> bool {
        match root {
            Root::Args => false,
            Root::Outputs => self.body().is_some_and(|body| matches!(body.flow(), Flow::Phases { .. })),
            Root::Item | Root::Index => matches!(self.op, Op::Map(_)),
            Root::Input => matches!(self.op, Op::Map(_) | Op::Loop(_) | Op::Recover(_)),
            Root::Iteration => matches!(self.op, Op::Loop(_)),
        }
    }

    /// Whether `predicate` holds for this node or any nested node.
    pub fn contains(&self, predicate: impl Fn(&Op) -> bool) -> bool {
        let mut is_found = false;
        self.walk(&mut |node| is_found |= predicate(&node.op));
        is_found
    }

    /// The model calls of this node, excluding nested nodes. A writer's worker precedes its verifier.
    pub fn list_calls(&self) -> Vec<&Call> {
        match &self.op {
            Op::Call(call) => vec![call],
            Op::Mutate(mutate) => mutate.worker.as_agent().into_iter().chain(&mutate.verifier).collect(),
            _ => Vec::new(),
        }
    }

    /// The call whose answer is this node's output, if the node is an agent.
    pub fn get_answering_call(&self) -> Option<&Call> {
        match &self.op {
            Op::Call(call) => Some(call),
            Op::Mutate(mutate) => mutate.worker.as_agent(),
            _ => None,
        }
    }

    /// The command whose result is this node's output, if the node is a command in any mode.
    pub fn get_command(&self) -> Option<&Command> {
        match &self.op {
            Op::Command(command) => Some(command),
            Op::Mutate(mutate) => mutate.worker.as_command(),
            _ => None,
        }
    }

    /// The `ownership` of a writer, or the `reads` of a read-only call or command that declares them.
    pub fn get_globs(&self) -> Option<(GlobKind, &[Template])> {
        match &self.op {
            Op::Mutate(mutate) => Some((GlobKind::Ownership, &mutate.ownership)),
            Op::Call(call) => Some((GlobKind::Reads, call.reads.as_ref()?)),
            Op::Command(command) => Some((GlobKind::Reads, command.reads.as_ref()?)),
            _ => None,
        }
    }

    /// The templates of this node, excluding nested nodes: prompts first, then globs, then all others.
    pub fn list_templates(&self) -> Vec<&Template> {
        let mut templates: Vec<_> = self.list_calls().into_iter().map(|call| &call.prompt).collect();
        templates.extend(self.get_globs().into_iter().flat_map(|(_, globs)| globs));
        templates.extend(self.get_command().into_iter().flat_map(Command::list_templates));
        match &self.op {
            Op::Mutate(mutate) => templates.extend(mutate.checks.iter().flat_map(|check| check.argv.iter())),
            Op::Approval(approval) => templates.push(&approval.message),
            _ => {}
        }
        templates
    }

    /// The selectors of this node that start at a [`Root`], excluding nested nodes.
    pub fn list_selectors(&self) -> Vec<&Selector> {
        let placeholders = self.list_templates().into_iter().flat_map(Template::placeholders);
        let mut selectors: Vec<_> = placeholders.map(|placeholder| &placeholder.selector).collect();
        selectors.extend(self.when.as_ref().and_then(Condition::selector));
        for call in self.list_calls() {
            if let Input::Record(fields) = &call.input {
                selectors.extend(fields.iter().map(|(_, selector)| selector));
            }
        }
        match &self.op {
            Op::Map(Map { items: Items::Select(selector), .. }) => selectors.push(selector),
            Op::Validate(validate) => selectors.push(&validate.value),
            _ => {}
        }
        selectors
    }
}
