//! Finds the components that an entry component can call, and checks the rules for composing them.
//!
//! The call graph must be acyclic, and every component in it must be read-only.

use dw_ir::{Diagnostic, Span};
use indexmap::{IndexMap, IndexSet};

use crate::capabilities::{ARTIFACT_WRITE, READ_ONLY_EXECUTION};
use crate::codes;
use crate::profile::{Component, Profile};
use crate::steps::{IDENTIFIER_DESCRIPTION, is_identifier};

const MAX_SHOWN_CYCLE_LENGTH: usize = 10;

/// Capabilities and guardrails that imply side effects.
const SIDE_EFFECT_MARKERS: [&str; 9] = [
    "data_write",
    "context_write",
    "setup_execution",
    "source_connect",
    "context_build",
    "human_approval",
    "scheduler",
    "event_bus",
    "version_control",
];

/// Returns the components in depth-first post-order: callees precede their callers, and `entry` is last.
pub(crate) fn collect_reachable_components<'a>(
    profile: &'a Profile,
    entry: &'a Component,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<&'a Component> {
    let mut search = DepthFirstSearch { profile, path: IndexSet::new(), visited: IndexMap::new(), diagnostics };
    search.visit_component(entry);
    search.visited.into_values().collect()
}

struct DepthFirstSearch<'a, 'p> {
    profile: &'a Profile,
    path: IndexSet<&'a str>,
    visited: IndexMap<&'a str, &'a Component>,
    diagnostics: &'p mut Vec<Diagnostic>,
}

impl<'a> DepthFirstSearch<'a, '_> {
    /// The recursion depth is at most the number of components, which the reader limits to 1,000.
    fn visit_component(&mut self, component: &'a Component) {
        self.path.insert(&component.id);
        for callee in component.steps.iter().flat_map(|step| &step.calls).map(|call| &call.component) {
            let id = callee.as_str();
            let error = |message| Diagnostic::error(codes::COMPOSITION, callee.span, message);
            if let Some(start) = self.path.get_index_of(id) {
                let mut cycle: Vec<_> = self.path[start..].iter().copied().take(MAX_SHOWN_CYCLE_LENGTH).collect();
                cycle.extend((self.path.len() - start > MAX_SHOWN_CYCLE_LENGTH).then_some("…").into_iter().chain([id]));
                self.diagnostics.push(error(format!("the calls form a cycle: {}", cycle.join(" -> "))));
            } else if !self.visited.contains_key(id) {
                match self.profile.components.get(id) {
                    Some(callee) => self.visit_component(callee),
                    None => self.diagnostics.push(error(format!("the called component `{id}` was not found"))),
                }
            }
        }
        self.path.pop();
        self.visited.insert(&component.id, component);
    }
}

pub(crate) fn check_composable(component: &Component, is_entry: bool, diagnostics: &mut Vec<Diagnostic>) {
    let mut report = |span: Span, reason: String| {
        diagnostics.push(Diagnostic::error(
            codes::COMPOSITION,
            span,
            format!("component `{}` {reason}", *component.id),
        ));
    };
    if component.find_guardrail(READ_ONLY_EXECUTION).is_none() {
        report(component.id.span, format!("needs the guardrail `{READ_ONLY_EXECUTION}` to be composed"));
    }
    for name in component.capabilities.iter().chain(component.guardrails.iter().map(|guardrail| &guardrail.name)) {
        if SIDE_EFFECT_MARKERS.contains(&name.as_str()) {
            report(name.span, format!("declares `{}`, but composed components are read-only", name.value));
        } else if name.value == ARTIFACT_WRITE && !is_entry {
            report(name.span, format!("declares `{ARTIFACT_WRITE}`, which only the entry may"));
        }
    }
    if let Some(action) = component.borrowed_actions.first() {
        report(action.span, "has `borrowed_actions`, which a composed component may not".to_owned());
    }
    for name in component.steps.iter().map(|step| &step.name).filter(|name| !is_identifier(name)) {
        report(name.span, format!("has the step `{}`, whose name is not {IDENTIFIER_DESCRIPTION}", name.value));
    }
}
