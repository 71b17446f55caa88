//! The effects of a code fragment on its context, and their composition in sequence, choice and repetition.
//!
//! A fragment is interpreted as if it always runs. Each enclosing construct then weakens the summary, so a diagnostic
//! remains an error only if no enclosing construct is conditional.

use std::collections::BTreeSet;

use dw_ir::{
    Condition, ContextMethod, Diagnostic, Flow, Items, Loop, Map, Node, OnError, Op, Region, Root, Scope, Selector,
    Severity, Span, Spanned, SpannedValue, SpannedValueKind,
};
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::AbstractInterpreter;
use super::value::CountBound;
use crate::codes;

/// A larger item count exceeds every call budget, so it is treated as unbounded.
const MAX_BOUNDED_ITEMS: usize = 10_000;
/// Deeper nodes are unknown, because IR traversals and JSON parsers of the plan are recursive.
const MAX_NODE_DEPTH: usize = 40;

/// A transfer of control. The variants are ordered by the typical distance to their target.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Jump {
    Continue,
    Break,
    /// Also a labeled `break` or `continue`, whose target is within the function.
    Return,
    /// Only a catchable exception. The analysis does not describe runs that fail.
    Throw,
}

#[derive(Default)]
pub struct EffectSummary {
    nodes: Vec<Node>,
    /// The maximum nesting depth of `nodes`.
    depth: usize,
    diagnostics: Vec<Diagnostic>,
    /// The constant ids, keyed by namespace and id.
    ids: IndexMap<(ContextMethod, String), IdUse>,
    /// The jumps that can have been taken. If there is one, the effects that are appended next are conditional.
    pub jumps: BTreeSet<Jump>,
    /// Whether the fragment contains an `await`, excluding those in the functions that it calls.
    pub has_await: bool,
}

pub struct IdUse {
    pub method: ContextMethod,
    pub id: Spanned<String>,
    pub call: Span,
    /// Whether the use always happens, and a duplicate id would fail the run.
    pub is_certain: bool,
    /// The jump that always follows the use. Code before that jump's target cannot execute after the use.
    pub exit_jump: Option<Jump>,
    pub is_reported: bool,
}

impl IdUse {
    fn create_diagnostic(&mut self, is_certain: bool, description: &str) -> Diagnostic {
        self.is_reported = true;
        let severity = if is_certain && self.is_certain { Severity::Error } else { Severity::Warning };
        let message = format!("the {} id `{}` {description}", self.method, self.id.value);
        Diagnostic::new(severity, codes::REPEATED_SCRIPT_ID, self.id.span, message)
    }

    fn create_duplicate_diagnostic(&mut self, first: &Self) -> Diagnostic {
        let description = if first.is_certain && self.is_certain { "is used twice" } else { "may be used twice" };
        let help = "give each one an id of its own: an id may be used once in the whole run, whatever the phase";
        let diagnostic = self.create_diagnostic(first.is_certain, description).help(help);
        match first.id.span == self.id.span {
            true => Diagnostic { span: self.call, ..diagnostic }.label("this runs more than once with that id"),
            false => diagnostic.label("used again here").related(first.id.span, "first used here"),
        }
    }
}

impl From<Node> for EffectSummary {
    fn from(node: Node) -> Self {
        Self { nodes: vec![node], ..Self::default() }
    }
}

impl From<IdUse> for EffectSummary {
    fn from(id: IdUse) -> Self {
        Self { ids: [((id.method.get_id_namespace(), id.id.value.clone()), id)].into(), ..Self::default() }
    }
}

impl EffectSummary {
    /// Returns the summary of any number of calls of any kind.
    pub fn unknown(name: Spanned<String>) -> Self {
        Node::new(name, Op::Unknown).into()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Returns the nodes, and moves the diagnostics to `diagnostics`. A function is interpreted once for each call, so
    /// a diagnostic can repeat; the most severe instance is kept.
    pub fn into_nodes(mut self, diagnostics: &mut Vec<Diagnostic>) -> Vec<Node> {
        self.diagnostics
            .sort_by_cached_key(|diagnostic| (diagnostic.span, diagnostic.message.clone(), diagnostic.severity));
        self.diagnostics.dedup_by(|left, right| left.span == right.span && left.message == right.message);
        diagnostics.append(&mut self.diagnostics);
        self.nodes
    }

    pub fn add_diagnostics(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        self.append(Self { diagnostics: diagnostics.into_iter().collect(), ..Self::default() });
    }

    /// Appends `next`, which is conditional if a jump can have been taken.
    pub fn append(&mut self, next: impl Into<Self>) {
        let next = if self.jumps.is_empty() { next.into() } else { next.into().into_conditional() };
        self.append_finalizer(next);
    }

    /// Appends `next`, which runs regardless of any jump.
    pub fn append_finalizer(&mut self, mut next: Self) {
        for (key, id) in &mut next.ids {
            let first = self.ids.get(key).filter(|first| first.exit_jump.is_none());
            self.diagnostics.extend(first.map(|first| id.create_duplicate_diagnostic(first)));
        }
        self.merge_summary(next);
    }

    fn merge_summary(&mut self, mut other: Self) {
        self.nodes.append(&mut other.nodes);
        self.depth = self.depth.max(other.depth);
        self.diagnostics.append(&mut other.diagnostics);
        self.jumps.extend(other.jumps);
        self.has_await |= other.has_await;
        for (key, id) in other.ids {
            match self.ids.entry(key) {
                Entry::Occupied(mut first) if id.exit_jump < first.get().exit_jump => _ = first.insert(id),
                entry => _ = entry.or_insert(id),
            }
        }
    }

    /// Marks the effects as conditional, and downgrades their errors to warnings.
    pub fn into_conditional(mut self) -> Self {
        self.nodes.iter_mut().for_each(|node| node.when = Some(Condition::Branch));
        self.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Warning);
        self.into_uncertain()
    }

    /// Marks the effects as interruptible by a caught exception. Errors remain errors, except for duplicate ids.
    pub fn into_uncertain(mut self) -> Self {
        self.ids.values_mut().for_each(|id| id.is_certain = false);
        self.into_skippable()
    }

    /// Excludes the nodes from the minimum call count.
    pub fn into_skippable(mut self) -> Self {
        self.nodes.iter_mut().for_each(|node| _ = node.when.get_or_insert(Condition::Unknown));
        self
    }

    /// Records that the fragment always ends with a jump or an exception.
    pub fn mark_always_exits(&mut self) {
        let jump = self.jumps.first().copied().unwrap_or(Jump::Throw);
        self.ids.values_mut().for_each(|id| _ = id.exit_jump.get_or_insert(jump));
    }

    /// Combines `arms`, of which at most one runs, so only the most expensive arm counts toward the maximum.
    pub fn from_alternatives(name: Spanned<String>, arms: Vec<(Spanned<String>, Self)>) -> Self {
        let has_multiple_arms = arms.iter().filter(|(_, arm)| !arm.is_empty()).count() > 1;
        let mut combined = Self::default();
        for (name, arm) in arms {
            combined.merge_summary(if has_multiple_arms {
                arm.into_conditional().group_nodes(name, Flow::Stages)
            } else {
                arm.into_conditional()
            });
        }
        if has_multiple_arms { combined.wrap_in_scope(name, Flow::Choice, OnError::Fail) } else { combined }
    }

    /// Treats the effects as one iteration of the loop at `span`, and reports the constant ids that would repeat.
    fn into_iteration(mut self, bound: &CountBound, span: Span) -> Self {
        let may_stop_early = !self.jumps.is_empty();
        let repeating = self.ids.values_mut().filter(|id| id.exit_jump.is_none() && !id.is_reported);
        self.diagnostics.extend(repeating.filter(|_| bound.maximum != Some(1)).map(|id| {
            let is_certain = bound.as_exact().is_some() && !may_stop_early;
            id.create_diagnostic(is_certain, "is the same each time, and may be used only once")
                .related(span, "repeated by this")
                .help(format!("put the index or the round in the id, as in `{}-${{index}}`", id.id.value))
        }));
        if may_stop_early || bound.is_upper_bound && bound.is_bounded() { self.into_skippable() } else { self }
    }

    fn wrap_in_node(self, name: Spanned<String>, flow: Flow, op: impl FnOnce(Region) -> Op) -> Self {
        let (op, depth) = match self.depth {
            MAX_NODE_DEPTH => (Op::Unknown, 0),
            depth => (op(Region::new(flow, self.nodes)), depth + 1),
        };
        Self { nodes: vec![Node::new(name, op)], depth, ..self }
    }

    pub fn wrap_in_scope(self, name: Spanned<String>, flow: Flow, on_error: OnError) -> Self {
        self.wrap_in_node(name, flow, |body| Op::Scope(Scope { body, on_error }))
    }

    /// Wraps the nodes in a scope if there are several.
    pub fn group_nodes(self, name: Spanned<String>, flow: Flow) -> Self {
        if self.nodes.len() > 1 { self.wrap_in_scope(name, flow, OnError::Fail) } else { self }
    }

    /// Groups the nodes as concurrent branches, or as stages if the fragment awaits.
    pub fn group_concurrent(self, name: Spanned<String>) -> Self {
        let flow = if self.has_await { Flow::Stages } else { Flow::Branches };
        self.group_nodes(name, flow)
    }

    /// Wraps the nodes in a map over `bound` items.
    pub fn wrap_in_map(
        self,
        name: Spanned<String>,
        bound: &CountBound,
        concurrency: Option<u32>,
        on_error: OnError,
    ) -> Self {
        self.wrap_for_items(name, bound, |items, body| Map {
            items,
            key: None,
            concurrency,
            is_chain: false,
            on_error,
            body,
        })
    }

    /// Wraps the nodes in a sequential map, for the `for` statement at `span`.
    pub fn wrap_in_sequential_map(self, span: Span, bound: &CountBound) -> Self {
        let on_error = OnError::Fail;
        let map = |items, body| Map { items, key: None, concurrency: Some(1), is_chain: true, on_error, body };
        self.wrap_for_items(super::create_name("for", span), bound, map)
    }

    fn wrap_for_items(self, name: Spanned<String>, bound: &CountBound, map: impl FnOnce(Items, Region) -> Map) -> Self {
        let span = name.span;
        let items = match bound {
            CountBound { argument: Some(path), .. } => {
                Items::Select(Selector::synthetic(Root::Args, path.iter().map(String::as_str), span))
            }
            CountBound { maximum: Some(maximum), .. } if *maximum <= MAX_BOUNDED_ITEMS => {
                Items::Literal(Spanned::new(vec![SpannedValue { span, kind: SpannedValueKind::Null }; *maximum], span))
            }
            _ => Items::Unknown,
        };
        self.into_iteration(bound, span).wrap_in_node(name, Flow::Stages, |body| Op::Map(map(items, body)))
    }

    /// Wraps the nodes in a loop with at least 1 iteration.
    pub fn wrap_in_loop(self, name: Spanned<String>, max_iterations: Option<Spanned<u32>>) -> Self {
        let is_single = max_iterations.as_deref() == Some(&1);
        let bound = if is_single { CountBound::exactly(1) } else { CountBound::default() };
        let repeat = |body| Op::Loop(Loop { initial: serde_json::Value::Null, max_iterations, until: None, body });
        self.into_iteration(&bound, name.span).wrap_in_node(name, Flow::Stages, repeat)
    }

    /// Applies `wrap` only if there are nodes, so that a plan omits JavaScript loops that make no request.
    pub fn wrap_unless_empty(self, wrap: impl FnOnce(Self) -> Self) -> Self {
        if self.is_empty() { self } else { wrap(self) }
    }

    /// Treats the effects as those of a function with an unknown call count. Its ids are not reported as repeated,
    /// because the count can be 1.
    pub fn into_callback(mut self, name: Spanned<String>) -> Self {
        self.ids.values_mut().for_each(|id| id.is_reported = true);
        self.into_conditional().wrap_unless_empty(|effects| effects.wrap_in_loop(name, None))
    }
}

impl AbstractInterpreter<'_> {
    /// Runs `interpret`, and returns its effects instead of appending them.
    pub(super) fn capture_effects<T>(&mut self, interpret: impl FnOnce(&mut Self) -> T) -> (T, EffectSummary) {
        let outer = std::mem::take(&mut self.effects);
        let result = interpret(self);
        (result, std::mem::replace(&mut self.effects, outer))
    }

    /// Runs `interpret`, and appends its effects after applying `transform`.
    pub(super) fn transform_effects<T>(
        &mut self,
        transform: impl FnOnce(EffectSummary) -> EffectSummary,
        interpret: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (result, effects) = self.capture_effects(interpret);
        self.effects.append(transform(effects));
        result
    }

    pub(super) fn run_conditionally<T>(&mut self, interpret: impl FnOnce(&mut Self) -> T) -> T {
        self.transform_effects(EffectSummary::into_conditional, interpret)
    }

    /// Runs `interpret` for a construct whose end is the target of `jump`.
    pub(super) fn run_jump_target<T>(&mut self, jump: Jump, interpret: impl FnOnce(&mut Self) -> T) -> T {
        let (was_pending, first) = (self.effects.jumps.contains(&jump), self.effects.ids.len());
        let result = interpret(self);
        if !was_pending {
            self.effects.jumps.remove(&jump);
        }
        self.effects.ids[first..]
            .values_mut()
            .for_each(|id| id.exit_jump = id.exit_jump.filter(|exit_jump| *exit_jump > jump));
        result
    }

    /// Runs `interpret`, with its exceptions marked as catchable if `may_catch` is set.
    pub(super) fn run_with_handler<T>(&mut self, may_catch: bool, interpret: impl FnOnce(&mut Self) -> T) -> T {
        if !may_catch || self.is_catchable {
            return interpret(self);
        }
        self.is_catchable = true;
        let result = self.run_jump_target(Jump::Throw, interpret);
        self.is_catchable = false;
        result
    }
}
