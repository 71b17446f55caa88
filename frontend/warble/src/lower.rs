//! Lowers a prepared component to the IR. Each step becomes one sequential phase with one call.

use std::time::Duration;

use dw_ir::{
    Call, Callee, Composition, Diagnostic, Flow, Input, ModelSelection, Node, OnError, Op, OutputMapping, Permissions,
    Profile, Recover, Region, RetryPolicy, Role, Root, Runtime, Schedule, Schema, Scope, Selector, Spanned, Tools,
    Validate, Workflow,
};
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::bindings_file::LimitValues;
use crate::capabilities::DETERMINISTIC_GATE;
use crate::profile::Step;
use crate::render_schema::{self, RowFormat};
use crate::{BoundComponent, Mode, PreparedProfile, preconditions, prompt, target};

impl PreparedProfile {
    /// Lowers the entry component to a workflow with the argument `request`.
    ///
    /// Adds an error to `diagnostics` for each component that lacks a required context or a tool for a borrowed action.
    /// Those are required for a run, but not for a manifest.
    pub fn lower_workflow(&self, diagnostics: &mut Vec<Diagnostic>) -> Workflow {
        diagnostics.extend(self.components.iter().filter_map(preconditions::check_context_is_present));
        diagnostics.extend(self.components.iter().filter_map(target::check_borrowed_actions));
        let entry = self.entry();
        let id = &entry.component.id;
        let create_lowerer = |bound| ComponentLowerer { bound, mode: self.mode, timeout: self.timeout };

        let mut args = json!({
            "type": "object",
            "properties": {"request": {"type": "string", "pattern": "\\S"}},
            "required": ["request"],
            "additionalProperties": false,
        });
        let limits = self.limits.as_ref().map(LimitValues::to_composition_limits);
        let composition = limits.map(|limits| {
            args["properties"]["input"] = json!({"type": "object", "default": {}});
            let callees = self.components.iter().filter(|bound| bound.component.id.value != id.value);
            Composition {
                entry: id.value.clone(),
                components: callees
                    .map(|bound| (bound.component.id.value.clone(), create_lowerer(bound).lower_component(false)))
                    .collect(),
                limits: dw_ir::CompositionLimits { timeout: self.timeout, ..limits },
            }
        });
        let max_calls = limits.map_or(0, |limits| limits.max_steps).max(entry.component.steps.len() as u32);
        let profile = Profile::ALL.into_iter().find(|profile| profile.max_agents() >= max_calls);
        Workflow {
            name: id.clone(),
            description: format!("The component {} of the Warble profile {}", id.value, self.profile),
            args: Schema::from_value(&args, id.span),
            runtime: Runtime { profile: profile.map(|profile| Spanned::new(profile, id.span)), ..Runtime::default() },
            body: create_lowerer(entry).lower_component(true),
            composition,
        }
    }
}

struct ComponentLowerer<'a> {
    bound: &'a BoundComponent,
    mode: Mode,
    timeout: Duration,
}

impl ComponentLowerer<'_> {
    fn lower_component(&self, is_entry: bool) -> Region {
        let component = &self.bound.component;
        let (steps, blocks) = (&component.steps, &component.render_blocks);
        let is_composed = self.mode == Mode::Composed;
        let row_format = if is_composed { RowFormat::Cells } else { RowFormat::Object };
        let contract = component.has_render_output().then(|| render_schema::build_envelope_schema(blocks, row_format));

        let lower_phase = |(index, step): (usize, &Step)| {
            let may_be_last = steps.get(index + 1).is_none_or(|next| next.when.is_some());
            let call = self.lower_step(step, &steps[..index], may_be_last, contract.as_ref());
            let body = Region::new(Flow::Stages, vec![Node::new(step.name.clone(), Op::Call(Box::new(call)))]);
            let op = match &step.when {
                Some(when) => Op::Recover(Recover { target: when.target.clone(), covers_faults: is_composed, body }),
                None => Op::Scope(Scope { body, on_error: OnError::Fail }),
            };
            Node::new(step.name.clone(), op)
        };
        let mut phases: Vec<_> = steps.iter().enumerate().map(lower_phase).collect();

        let mut result = None;
        if let (Some(contract), Some(last)) = (&contract, steps.last()) {
            let value = Selector::synthetic(Root::Outputs, [last.name.as_str()], last.name.span);
            // The entry of a composition is validated, but its result is the unmodified output of its last step.
            result = (is_composed && is_entry).then(|| value.clone());
            let mut name = "render".to_owned();
            while steps.iter().any(|step| step.name.value == name) {
                name.push('_');
            }
            let validate = Validate { value, schema: Schema::from_value(contract, blocks.span), degrade: !is_composed };
            phases.push(Node::new(Spanned::new(name, blocks.span), Op::Validate(validate)));
        }
        Region::new(Flow::Phases { schedule: Schedule::Sequential, result }, phases)
    }

    fn lower_step(&self, step: &Step, earlier_steps: &[Step], may_be_last: bool, render: Option<&Value>) -> Call {
        let Self { bound, mode, timeout } = *self;
        let is_gated = may_be_last && render.is_none() && bound.component.find_guardrail(DETERMINISTIC_GATE).is_some();
        let (output_mapping, output) = build_output_contract(step, mode, is_gated);
        let callees = step
            .calls
            .iter()
            .map(|call| Callee { alias: call.alias.value.clone(), component: call.component.value.clone() });
        Call {
            prompt: prompt::build_prompt(bound, step, mode, render.filter(|_| may_be_last)),
            input: lower_inputs(step, earlier_steps),
            output: Schema::from_value(&output, step.produces.span),
            model_selection: ModelSelection { model: Some(bound.binding.get_model(step).to_owned()), effort: None },
            permissions: Permissions {
                tools: Tools::Only(bound.binding.build_tool_allowlist(step)),
                callees: callees.collect(),
                callee_namespace: crate::prompt::CALLEE_NAMESPACE.to_owned(),
                ..Permissions::default()
            },
            reads: None,
            // A tool may have side effects, so a step is never retried. An invalid answer goes to the declared repair
            // step.
            retry_policy: RetryPolicy { timeout, idle_timeout: timeout, retries: 0, corrections: 0 },
            role: Some(Role {
                name: step.format_role_name(),
                tier: step.tier.value.clone(),
                instructions: prompt::build_instructions(bound, step, mode),
            }),
            output_mapping: Some(output_mapping),
        }
    }
}

/// Selects each consumed artifact from the latest step that produces it.
///
/// A repair step reads its target's artifact from the value that the target reported with its failure.
fn lower_inputs(step: &Step, earlier_steps: &[Step]) -> Input {
    let resolve_artifact = |artifact: &Spanned<String>| {
        let producer = earlier_steps.iter().rfind(|other| other.produces.value == artifact.value)?.name.as_str();
        let (root, name) =
            if step.repair_target() == Some(producer) { (Root::Input, "value") } else { (Root::Outputs, producer) };
        Some((artifact.value.clone(), Selector::synthetic(root, [name], artifact.span)))
    };
    let fields: IndexMap<_, _> = step.consumes.iter().filter_map(resolve_artifact).collect();
    if fields.is_empty() { Input::None } else { Input::Record(fields.into_iter().collect()) }
}

/// Returns the output mapping and the JSON Schema of the step's answer.
///
/// On `orchestrate`, if `is_gated`, a `verified` property in a successful value must be `true`.
fn build_output_contract(step: &Step, mode: Mode, is_gated: bool) -> (OutputMapping, Value) {
    let key = &step.produces.value;
    let single_key_schema = json!({
        "type": "object",
        "properties": {key: {"not": {"type": "null"}}},
        "required": [key],
        "additionalProperties": false,
    });
    match mode {
        Mode::Exec => (OutputMapping::Text(key.clone()), single_key_schema),
        Mode::Turn => (OutputMapping::Key(key.clone()), single_key_schema),
        Mode::Composed => (OutputMapping::Status(key.clone()), single_key_schema),
        Mode::Orchestrate => {
            let mut envelope = json!({
                "type": "object",
                "properties": {
                    "warble_step": {"const": *step.name},
                    "produces": {"const": key},
                    "ok": {"type": "boolean", "default": true},
                    "value": {},
                    "error": {"type": ["string", "null"], "default": null},
                },
                "required": ["warble_step", "produces", "ok", "value", "error"],
                "additionalProperties": false,
                "if": {"properties": {"ok": {"const": true}}},
                "then": {"properties": {"error": {"type": "null"}}},
                "else": {"properties": {"error": {"type": "string", "pattern": "\\S"}}},
            });
            if is_gated {
                envelope["then"]["properties"]["value"] = json!({"properties": {"verified": {"const": true}}});
            }
            (OutputMapping::Envelope, envelope)
        }
    }
}
