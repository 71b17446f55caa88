//! The parts of `ir.json` that this dispatcher uses, with their source spans.

use dw_ir::{Span, Spanned};
use indexmap::IndexMap;
use serde_json::{Number, Value, json};

pub(crate) const IR_VERSIONS: [&str; 2] = ["0.8", "0.9"];

pub(crate) type Name = Spanned<String>;

pub(crate) struct Profile {
    pub name: Name,
    pub unsupported_features: UnsupportedFeatures,
    pub components: IndexMap<String, Component>,
}

/// Spans of the non-empty `slots` and `assets` lists of a profile or component. This target supports neither.
#[derive(Clone, Copy)]
pub(crate) struct UnsupportedFeatures {
    pub slots: Option<Span>,
    pub assets: Option<Span>,
}

#[derive(Clone)]
pub(crate) struct Component {
    pub id: Name,
    pub verb: String,
    pub kind: Name,
    pub realization_kind: Name,
    pub entrypoint: Spanned<bool>,
    pub trigger: Name,
    pub outcome: Name,
    /// `None` if `context_binding` is null.
    pub binding_mode: Option<Name>,
    pub brief: Option<String>,
    pub steps: Spanned<Vec<Step>>,
    pub capabilities: Vec<Name>,
    pub guardrails: Vec<Guardrail>,
    pub render_blocks: Spanned<Vec<RenderBlock>>,
    pub preconditions: Vec<Spanned<Value>>,
    pub borrowed_actions: Vec<Name>,
    pub unsupported_features: UnsupportedFeatures,
}

#[derive(Clone)]
pub(crate) struct Step {
    pub name: Name,
    pub tier: Name,
    pub prompt: Spanned<String>,
    pub consumes: Vec<Name>,
    /// Empty if the step produces nothing.
    pub produces: Name,
    pub conditional: Spanned<bool>,
    pub when: Option<When>,
    pub calls: Vec<ComponentCall>,
    /// `None` if the step inherits the capabilities of its component.
    pub capabilities: Option<Vec<Name>>,
}

#[derive(Clone)]
pub(crate) struct When {
    pub guard: Name,
    pub target: Name,
}

#[derive(Clone)]
pub(crate) struct ComponentCall {
    pub alias: Name,
    pub component: Name,
}

#[derive(Clone)]
pub(crate) struct Guardrail {
    pub name: Name,
    pub locked: bool,
    pub scope: Option<String>,
    pub threshold: Option<Number>,
    /// `scope` is not a string or `threshold` is not a number. That field was read as `None`.
    pub is_mistyped: bool,
}

#[derive(Clone)]
pub(crate) struct RenderBlock {
    pub kind: Name,
    /// Name and type of each field. `None` if the block is malformed, which is an error only if the component renders.
    pub fields: Option<Vec<(String, Name)>>,
}

impl Component {
    pub fn has_capability(&self, name: &str) -> bool {
        self.capabilities.iter().any(|capability| capability.value == name)
    }

    pub fn find_guardrail(&self, name: &str) -> Option<&Guardrail> {
        self.guardrails.iter().find(|guardrail| guardrail.name.value == name)
    }

    pub fn get_threshold(&self, guardrail: &str) -> Option<&Number> {
        self.find_guardrail(guardrail)?.threshold.as_ref()
    }

    /// Whether the component's result is a render envelope.
    pub fn has_render_output(&self) -> bool {
        self.has_capability("render_contract") || self.has_capability("artifact_write")
    }
}

impl Step {
    pub fn format_role_name(&self) -> String {
        let is_kept = |character: char| character.is_ascii_alphanumeric() || character == '-';
        format!("warble_{}", self.name.replace(|character| !is_kept(character), "_"))
    }

    /// Name of the step whose failure this step repairs, or `None` for an unconditional step.
    pub fn repair_target(&self) -> Option<&str> {
        self.when.as_ref().map(|when| when.target.as_str())
    }

    pub fn consumed_artifacts(&self) -> Vec<&str> {
        self.consumes.iter().map(|artifact| artifact.as_str()).collect()
    }

    /// Returns `when` in the format of the Warble IR, or null.
    pub fn guard_to_json(&self) -> Value {
        self.when.as_ref().map_or(Value::Null, |when| json!({"guard": *when.guard, "target": *when.target}))
    }
}
