//! Checks whether a component can run on Codex with the selected transport.

use dw_ir::{Diagnostic, Span};

use crate::profile::{Component, UnsupportedFeatures};
use crate::{BoundComponent, Mode, TARGET, capabilities, codes, render_schema, steps};

pub(crate) fn check_component(bound: &BoundComponent, mode: Mode, diagnostics: &mut Vec<Diagnostic>) {
    let component = &bound.component;
    // The other rules do not apply to a host-executed component.
    if let Some(diagnostic) = reject_host_executed(component) {
        return diagnostics.push(diagnostic);
    }
    let id = component.id.as_str();
    let transport = mode.transport().name();
    let mut report = |span: Span, reason: String| {
        diagnostics.push(Diagnostic::error(codes::TARGET, span, format!("wall-hit: component `{id}` {reason}")));
    };
    for (property, actual, expected) in [
        ("type", &component.kind, "analytical"),
        ("trigger", &component.trigger, "one_shot"),
        ("outcome", &component.outcome, "none"),
    ] {
        if actual.value != expected {
            report(actual.span, format!("has the {property} `{}`, but {TARGET} runs only `{expected}`", actual.value));
        }
    }
    let expected = match mode {
        Mode::Exec => None,
        Mode::Turn => Some("pinned"),
        Mode::Orchestrate | Mode::Composed => Some("runtime_selected"),
    };
    if let (Some(actual), Some(expected)) = (&component.binding_mode, expected)
        && actual.value != expected
    {
        report(
            actual.span,
            format!("has a `{}` context, but --transport {transport} needs `{expected}`", actual.value),
        );
    }
    let blocks = &component.render_blocks;
    let has_render_output = mode.is_orchestrated() && component.has_render_output();
    if has_render_output && blocks.is_empty() {
        report(blocks.span, "renders, but declares no render block".to_owned());
    } else if !blocks.is_empty() && mode == Mode::Exec {
        report(blocks.span, "declares render blocks, which --transport exec cannot produce".to_owned());
    } else if !blocks.is_empty() && mode == Mode::Composed && !has_render_output {
        report(blocks.span, "declares render blocks without the capability `render_contract`".to_owned());
    }

    check_unsupported_features(&component.unsupported_features, &format!("component `{id}`"), diagnostics);
    if has_render_output {
        render_schema::check_render_blocks(blocks, diagnostics);
    }
    capabilities::check_capabilities(component, mode, diagnostics);
    steps::check_steps(bound, mode, diagnostics);
}

/// Returns an error if the component borrows an action but has no tool to perform it. A manifest does not need this
/// check.
pub(crate) fn check_borrowed_actions(BoundComponent { component, binding }: &BoundComponent) -> Option<Diagnostic> {
    let has_no_tool = component.steps.iter().all(|step| !binding.has_tools(&step.name));
    let action = component.borrowed_actions.first().filter(|_| has_no_tool)?;
    let message =
        format!("wall-hit: component `{}` borrows the action `{}`, but has no tool", *component.id, action.value);
    Some(
        Diagnostic::error(codes::BINDING, action.span, message)
            .help("grant the tool that performs it with --step-tool"),
    )
}

pub(crate) fn reject_host_executed(component: &Component) -> Option<Diagnostic> {
    let kind = &component.realization_kind;
    (kind.value != "skill").then(|| {
        let message = format!(
            "wall-hit: component `{}` is host-executed (`{}`), and {TARGET} runs only a `skill`",
            *component.id, kind.value
        );
        Diagnostic::error(codes::TARGET, kind.span, message)
    })
}

pub(crate) fn check_unsupported_features(
    unsupported_features: &UnsupportedFeatures,
    owner: &str,
    diagnostics: &mut Vec<Diagnostic>,
) {
    for (span, reason) in [
        (unsupported_features.slots, "prompt slots, and nothing here chooses their variants"),
        (unsupported_features.assets, "assets, and a step that has only MCP tools cannot read them"),
    ] {
        diagnostics
            .extend(span.map(|span| Diagnostic::error(codes::TARGET, span, format!("wall-hit: {owner} has {reason}"))));
    }
}
