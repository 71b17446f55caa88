//! Checks the steps of a component: data flow, repairs, tiers, component calls and capabilities.

use std::collections::HashSet;

use dw_ir::{Diagnostic, Profile, Span};
use indexmap::IndexSet;

use crate::capabilities::COMPONENT_INVOCATION;
use crate::profile::{Component, Step};
use crate::{BoundComponent, Mode, codes};

pub(crate) fn check_steps(bound: &BoundComponent, mode: Mode, diagnostics: &mut Vec<Diagnostic>) {
    let component = &bound.component;
    let (steps, max_steps) = (&component.steps, Profile::Large.max_agents() as usize);
    if !(1..=max_steps).contains(&steps.len()) {
        let message =
            format!("wall-hit: component `{}` has {} steps, not 1 to {max_steps}", *component.id, steps.len());
        return diagnostics.push(Diagnostic::error(codes::STEP, steps.span, message));
    }
    for (index, step) in steps.iter().enumerate() {
        let mut checker = StepChecker { component, step, earlier_steps: &steps[..index], diagnostics };
        checker.check_dataflow();
        checker.check_repair();
        checker.check_tier(mode);
        checker.check_calls(mode);
        checker.check_narrowing(bound.binding.has_tools(&step.name));
    }
    if !mode.is_orchestrated() {
        let tiers: IndexSet<_> = steps.iter().map(|step| step.tier.as_str()).collect();
        let required_capability = format!("llm:{}", if tiers.len() == 1 { tiers[0] } else { "per_step_tier" });
        if !component.has_capability(&required_capability) {
            let message = format!(
                "wall-hit: the tiers of component `{}` need the capability `{required_capability}`",
                *component.id
            );
            diagnostics.push(Diagnostic::error(codes::CAPABILITY, steps[0].tier.span, message));
        }
    }
}

struct StepChecker<'a> {
    component: &'a Component,
    step: &'a Step,
    earlier_steps: &'a [Step],
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl StepChecker<'_> {
    fn report(&mut self, span: Span, reason: impl std::fmt::Display) {
        let message = format!("wall-hit: step `{}` of component `{}` {reason}", *self.step.name, *self.component.id);
        self.diagnostics.push(Diagnostic::error(codes::STEP, span, message));
    }

    fn check_dataflow(&mut self) {
        let Self { step, earlier_steps, .. } = *self;
        if step.name.trim().is_empty() {
            self.report(step.name.span, "has a blank name");
        } else if earlier_steps.iter().any(|other| other.name.value == step.name.value) {
            self.report(step.name.span, "has the name of an earlier step");
        }
        if step.produces.is_empty() {
            self.report(step.produces.span, "must name the artifact that it `produces`");
        }
        for artifact in &step.consumes {
            let reason = match earlier_steps.iter().rfind(|other| other.produces.value == artifact.value) {
                None => "no earlier step produces",
                Some(other)
                    if other.when.is_some() && step.when.is_some() && step.repair_target() != Some(&other.name) =>
                {
                    "comes from a repair that may not have run"
                }
                Some(_) => continue,
            };
            self.report(artifact.span, format_args!("consumes `{}`, which {reason}", artifact.value));
        }
    }

    fn check_repair(&mut self) {
        let Self { step, earlier_steps, .. } = *self;
        match (&step.when, step.conditional.value) {
            (None, false) if earlier_steps.iter().any(|other| other.conditional.value) => {
                self.report(step.name.span, "follows a repair, but repairs must come last");
            }
            (None, false) => {}
            (None, true) => self.report(step.conditional.span, "is conditional, but has no `when`"),
            (Some(_), false) => self.report(step.conditional.span, "has a `when`, but is not conditional"),
            (Some(when), true) if when.guard.value != "on_failure" => {
                let reason = format_args!("has the guard `{}`, but only `on_failure` is supported", *when.guard);
                self.report(when.guard.span, reason);
            }
            (Some(when), true) => {
                let target = when.target.as_str();
                if !earlier_steps.iter().any(|other| other.name.value == target) {
                    self.report(when.target.span, format_args!("repairs `{target}`, which is not an earlier step"));
                } else if earlier_steps.iter().any(|other| other.repair_target() == Some(target)) {
                    self.report(when.target.span, format_args!("repairs `{target}`, which already has a repair"));
                }
            }
        }
    }

    fn check_tier(&mut self, mode: Mode) {
        let tier = &self.step.tier;
        if tier.value == "per_step_tier" || mode.is_orchestrated() && !matches!(tier.as_str(), "cheap" | "strong") {
            self.report(tier.span, format_args!("has the tier `{}`, for which there is no model", tier.value));
        }
    }

    fn check_calls(&mut self, mode: Mode) {
        let Self { component, step, .. } = *self;
        let Some(first) = step.calls.first() else { return };
        if mode != Mode::Composed {
            let reason =
                format_args!("calls `{}`, and {COMPONENT_INVOCATION} needs --component-bindings", *first.component);
            return self.report(first.component.span, reason);
        }
        let capabilities = step.capabilities.as_deref().unwrap_or(&component.capabilities);
        if !capabilities.iter().any(|capability| capability.value == COMPONENT_INVOCATION) {
            self.report(
                first.alias.span,
                format_args!("calls a component without the capability `{COMPONENT_INVOCATION}`"),
            );
        }
        let mut aliases = HashSet::new();
        for alias in step.calls.iter().map(|call| &call.alias) {
            if !is_identifier(alias) {
                self.report(
                    alias.span,
                    format_args!("has the alias `{}`, which is not {IDENTIFIER_DESCRIPTION}", alias.value),
                );
            } else if !aliases.insert(alias.as_str()) {
                self.report(alias.span, format_args!("has the alias `{}` twice", alias.value));
            }
        }
    }

    /// The IR does not map tools to capabilities, so a step that drops any capability may have no tool.
    fn check_narrowing(&mut self, has_tools: bool) {
        let Self { component, step, .. } = *self;
        let Some(step_capabilities) = &step.capabilities else { return };
        let available: HashSet<_> = component.capabilities.iter().map(|capability| capability.as_str()).collect();
        for extra in step_capabilities.iter().filter(|capability| !available.contains(capability.as_str())) {
            self.report(extra.span, format_args!("has the capability `{}`, which its component lacks", extra.value));
        }
        let retained: HashSet<_> = step_capabilities.iter().map(|capability| capability.as_str()).collect();
        let dropped = component.capabilities.iter().find(|capability| !retained.contains(capability.as_str()));
        if let Some(capability) = dropped.filter(|_| has_tools) {
            let reason =
                format_args!("narrows its capabilities (it lacks `{}`), so it may have no tool", capability.value);
            self.report(step.name.span, reason);
        }
    }
}

pub(crate) const IDENTIFIER_DESCRIPTION: &str = "of the form `[a-z_][a-z0-9_]*`";

pub(crate) fn is_identifier(name: &str) -> bool {
    name.bytes().next().is_some_and(|first| !first.is_ascii_digit())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}
