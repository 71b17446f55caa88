//! Checks that this target can realize each capability of a component and enforce each of its guardrails.

use std::collections::HashSet;

use dw_ir::{Diagnostic, Spanned};

use crate::profile::{Component, Guardrail};
use crate::{Mode, codes};

const SQL_EXECUTION: &str = "sql_execution:read_only";
pub(crate) const COMPONENT_INVOCATION: &str = "component_invocation";
pub(crate) const READ_ONLY_EXECUTION: &str = "read_only_execution";
pub(crate) const ARTIFACT_WRITE: &str = "artifact_write";
pub(crate) const DETERMINISTIC_GATE: &str = "deterministic_gate";
pub(crate) const THRESHOLD_GUARDRAILS: [&str; 2] = ["row_limit", "statement_timeout"];

/// The mechanism that provides a capability.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Realization {
    Model,
    /// Tools of the MCP server. The component must declare the named guardrail.
    Tools(&'static str),
    Render,
    Artifact,
    Invocation,
}

impl Realization {
    pub fn from_capability(capability: &str) -> Option<Self> {
        Some(match capability {
            "llm:cheap" | "llm:strong" | "llm:per_step_tier" => Self::Model,
            "source_connect" | "context_build" => Self::Tools("setup_execution"),
            "semantic_introspection" | "raw_material_read" | SQL_EXECUTION => Self::Tools(READ_ONLY_EXECUTION),
            "genbi_build" | "render_contract" => Self::Render,
            ARTIFACT_WRITE => Self::Artifact,
            COMPONENT_INVOCATION => Self::Invocation,
            _ => return None,
        })
    }

    /// Returns the `outcome` and `via` fields of the capability's manifest entry.
    pub fn to_manifest_fields(self, server: &str) -> (&'static str, Option<String>) {
        match self {
            Self::Model => ("native", None),
            Self::Tools(_) => ("realize-via", Some(format!("mcp:{server}"))),
            Self::Render => ("native", Some("validated-render-envelope".to_owned())),
            Self::Artifact => ("realize-via", Some("consumer-persisted-render-envelope".to_owned())),
            Self::Invocation => ("realize-via", Some("host-scoped-dynamic-alias".to_owned())),
        }
    }
}

pub(crate) fn check_capabilities(component: &Component, mode: Mode, diagnostics: &mut Vec<Diagnostic>) {
    let mut report = |name: &Spanned<String>, kind: &str, reason: String| {
        let message = format!("wall-hit: {kind} `{}` of component `{}` {reason}", name.value, *component.id);
        diagnostics.push(Diagnostic::error(codes::CAPABILITY, name.span, message));
    };
    let mut seen = HashSet::new();
    for capability in &component.capabilities {
        let reasons = if seen.insert(capability.as_str()) {
            find_capability_violations(capability, component, mode)
        } else {
            vec!["is listed twice".to_owned()]
        };
        reasons.into_iter().for_each(|reason| report(capability, "capability", reason));
    }
    seen.clear();
    for guardrail in &component.guardrails {
        let reason = if seen.insert(&guardrail.name) {
            find_guardrail_violation(guardrail, mode)
        } else {
            Some("is listed twice")
        };
        reason.into_iter().for_each(|reason| report(&guardrail.name, "guardrail", reason.to_owned()));
    }
}

fn find_capability_violations(capability: &str, component: &Component, mode: Mode) -> Vec<String> {
    let required_guardrails = match Realization::from_capability(capability) {
        None => return vec![format!("has no realization on {}", crate::TARGET)],
        Some(Realization::Render | Realization::Artifact) if !mode.is_orchestrated() => {
            return vec![format!("has no realization on --transport {}; use orchestrate", mode.transport().name())];
        }
        Some(Realization::Invocation) if mode != Mode::Composed => {
            return vec!["has no realization without --component-bindings".to_owned()];
        }
        Some(Realization::Tools(guardrail)) if capability == SQL_EXECUTION && !component.has_render_output() => {
            [guardrail, DETERMINISTIC_GATE].into_iter().chain(THRESHOLD_GUARDRAILS).collect()
        }
        Some(Realization::Tools(guardrail)) => vec![guardrail],
        Some(Realization::Artifact) => vec![ARTIFACT_WRITE],
        Some(Realization::Model | Realization::Render | Realization::Invocation) => Vec::new(),
    };
    let missing = required_guardrails.into_iter().filter(|name| component.find_guardrail(name).is_none());
    missing.map(|name| format!("needs the guardrail `{name}`")).collect()
}

fn find_guardrail_violation(guardrail: &Guardrail, mode: Mode) -> Option<&'static str> {
    let Guardrail { name, locked, scope, threshold, .. } = guardrail;
    let (is_valid, reason) = match name.as_str() {
        _ if guardrail.is_mistyped && mode == Mode::Composed => {
            (false, "must have a string as its `scope` and a number as its `threshold`")
        }
        ARTIFACT_WRITE if !mode.is_orchestrated() => (false, "can be enforced only on --transport orchestrate"),
        "setup_execution" | ARTIFACT_WRITE => {
            (*locked && scope.as_deref() == Some("."), "must be locked, with the scope \".\"")
        }
        READ_ONLY_EXECUTION if mode == Mode::Turn => (*locked && scope.is_none(), "must be locked, with no scope"),
        READ_ONLY_EXECUTION | DETERMINISTIC_GATE => (*locked, "must be locked"),
        name if THRESHOLD_GUARDRAILS.contains(&name) => {
            let is_positive = threshold.as_ref().and_then(|number| number.as_f64()).is_some_and(|number| number > 0.0);
            (!locked && is_positive, "must be unlocked, with a positive threshold")
        }
        _ => (false, "cannot be enforced on this target"),
    };
    (!is_valid).then_some(reason)
}
