//! Builds the JSON documents of the `manifest` and `describe` commands.
//!
//! Other programs read these documents, so the order of keys is fixed.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use crate::bindings_file::LimitValues;
use crate::capabilities::{Realization, THRESHOLD_GUARDRAILS};
use crate::profile::{IR_VERSIONS, Step};
use crate::{BoundComponent, Mode, PreparedProfile, TARGET};

const PERSISTENCE: &str = "codex_thread_history";
const LIFECYCLE: [&str; 7] = ["start", "resume", "read", "turn", "steer", "interrupt", "fork"];

impl PreparedProfile {
    /// Builds the manifest, which lists each selected component with its steps, models, tools and guardrails.
    pub fn build_manifest(&self) -> Value {
        if let Some(limits) = &self.limits {
            return self.build_composition_manifest(limits);
        }
        let [oldest, newest] = IR_VERSIONS;
        let artifact_reference = if self.has_render_output() {
            "allowlisted_mcp_tool_result_or_render_envelope"
        } else {
            "allowlisted_mcp_tool_result"
        };
        json!({
            "manifest_version": "0.1",
            "compat": {"min_ir_version": oldest, "max_ir_version": newest},
            "profile": self.profile,
            "target": TARGET,
            "session": {
                "persistence": PERSISTENCE,
                "lifecycle_operations": LIFECYCLE,
                "artifact_reference": artifact_reference,
                "isolation": "dedicated_persistent_codex_home",
                "authentication": "externally_provisioned",
            },
            "agents": self.components.iter().map(|bound| build_agent_entry(bound, self.mode)).collect::<Value>(),
        })
    }

    /// Builds a summary of what the selected components use. For a composition, this is the manifest.
    pub fn build_description(&self) -> Value {
        if let Some(limits) = &self.limits {
            return self.build_composition_manifest(limits);
        }
        let (phase, modes): (_, &[_]) = match self.mode {
            Mode::Exec => ("setup-only", &["one_shot", "persistent_session"]),
            Mode::Turn => ("enrich-parity", &["one_shot", "persistent_session"]),
            _ if self.has_render_output() => ("setup-ask-and-dashboard-parity", &["persistent_session"]),
            _ => ("setup-and-ask-parity", &["persistent_session"]),
        };
        let collect_names = |get_names: &dyn Fn(&BoundComponent) -> Vec<String>| {
            self.components.iter().flat_map(get_names).collect::<IndexSet<_>>()
        };
        let tiers = collect_names(&|bound| bound.component.steps.iter().map(|step| step.tier.value.clone()).collect());
        let capabilities =
            collect_names(&|bound| bound.component.capabilities.iter().map(|name| name.value.clone()).collect());
        let guardrails = collect_names(&|bound| {
            build_guardrail_entries(bound, self.mode).into_iter().map(|(name, _)| name).collect()
        });
        json!({
            "target": TARGET,
            "phase": phase,
            "execution_modes": modes,
            "session_persistence": PERSISTENCE,
            "lifecycle_operations": LIFECYCLE,
            "supported_components": collect_names(&|bound| vec![bound.component.id.value.clone()]),
            "tiers": tiers,
            "capabilities": capabilities,
            "tools": collect_names(&|bound| group_roles_by_tool(bound).into_keys().map(str::to_owned).collect()),
            "guardrails": guardrails,
        })
    }

    fn has_render_output(&self) -> bool {
        self.components.iter().any(|bound| bound.component.has_render_output())
    }

    fn build_composition_manifest(&self, limits: &LimitValues) -> Value {
        let entry = &self.entry().component.id.value;
        let components = self.components.iter().map(|bound| {
            let steps = bound.component.steps.iter().map(|step| {
                let calls: IndexMap<_, _> = step.calls.iter().map(|call| (&*call.alias, &*call.component)).collect();
                json!({
                    "name": *step.name,
                    "model": bound.binding.get_model(step),
                    "enabledTools": bound.binding.get_tools(&step.name),
                    "componentCalls": calls,
                })
            });
            json!({
                "id": *bound.component.id,
                "role": if bound.component.id.value == *entry { "entry" } else { "callee" },
                "capabilities": build_capability_entries(bound),
                "steps": steps.collect::<Value>(),
            })
        });
        let (outcome, via) = Realization::Invocation.to_manifest_fields("");
        json!({
            "version": "0.3",
            "target": TARGET,
            "profile": self.profile,
            "transport": self.mode.transport(),
            "entry": entry,
            "component_invocation": {"outcome": outcome, "via": via},
            "limits": limits,
            "modelTurnHardLimit": false,
            "monetaryHardLimit": false,
            "components": components.collect::<Value>(),
        })
    }
}

fn build_agent_entry(bound: &BoundComponent, mode: Mode) -> Value {
    let BoundComponent { component, binding } = bound;
    let tools = group_roles_by_tool(bound).into_iter().map(|(name, roles)| {
        let mut tool = json!({"name": name, "source": format!("mcp:{}", binding.server.name)});
        if mode.is_orchestrated() {
            tool["agents"] = json!(roles);
        }
        tool
    });
    let mut agent = json!({
        "id": *component.id,
        "verb": component.verb,
        "component_type": *component.kind,
        "realization_kind": *component.realization_kind,
        "trigger": *component.trigger,
        "outcome": *component.outcome,
        "steps": component.steps.iter().map(|step| build_step_entry(bound, step, mode)).collect::<Value>(),
        "capabilities": build_capability_entries(bound),
        "tools": tools.collect::<Value>(),
        "guardrails": build_guardrail_entries(bound, mode),
    });
    if component.has_render_output() {
        let types: Vec<_> = component.render_blocks.iter().map(|block| &*block.kind).collect();
        agent["artifact_output"] = json!({"kind": "render_envelope", "persistence": "consumer", "block_types": types});
    }
    agent
}

fn build_step_entry(bound: &BoundComponent, step: &Step, mode: Mode) -> Value {
    let mut entry = json!({
        "name": *step.name,
        "tier": *step.tier,
        "model": bound.binding.get_model(step),
        "consumes": step.consumed_artifacts(),
        "produces": *step.produces,
    });
    if mode.is_orchestrated() {
        entry["agent_role"] = json!(step.format_role_name());
        entry["conditional"] = json!(*step.conditional);
        entry["when"] = step.guard_to_json();
        entry["tools"] = json!(bound.binding.get_tools(&step.name));
    }
    entry
}

fn build_capability_entries(bound: &BoundComponent) -> Value {
    let entry = |capability: &str| {
        let (outcome, via) = Realization::from_capability(capability)?.to_manifest_fields(&bound.binding.server.name);
        Some(json!({"capability": capability, "outcome": outcome, "via": via}))
    };
    bound.component.capabilities.iter().filter_map(|capability| entry(capability)).collect()
}

fn group_roles_by_tool(bound: &BoundComponent) -> IndexMap<&str, Vec<String>> {
    let mut roles = IndexMap::<_, Vec<_>>::new();
    for step in bound.component.steps.iter() {
        bound
            .binding
            .get_tools(&step.name)
            .into_iter()
            .for_each(|tool| roles.entry(tool).or_default().push(step.format_role_name()));
    }
    roles
}

/// Lists the guardrails that the dispatcher enforces.
///
/// The keys depend on the transport and on whether the component renders, not on the guardrails that it declares.
fn build_guardrail_entries(bound: &BoundComponent, mode: Mode) -> Map<String, Value> {
    let component = &bound.component;
    let mut entries = Map::new();
    let mut add = |name: &str, entry: Value| drop(entries.insert(name.to_owned(), entry));
    let locked = |enforcement: &str| json!({"enforcement": enforcement, "locked": true});
    let scoped = |enforcement: &str| json!({"enforcement": enforcement, "locked": true, "scope": "."});
    let ordered = json!({"enforcement": "named_child_threads_in_ir_order", "flattening": "forbidden"});

    match mode {
        Mode::Exec => add("setup_execution", scoped("mcp_only_read_only_sandbox")),
        Mode::Turn => add("read_only_execution", locked("mcp_only_read_only_sandbox")),
        _ => add("read_only_execution", locked("per_agent_mcp_only_read_only_sandbox")),
    }
    if component.has_render_output() {
        add("artifact_write", scoped("consumer_persisted_render_envelope"));
        add(
            "render_contract",
            json!({"enforcement": "validated_ir_declared_render_envelope", "on_failure": "degrade"}),
        );
        add("ordered_delegation", ordered);
    } else if mode.is_orchestrated() {
        add("deterministic_gate", locked("child_result_envelope_and_event_attribution"));
        THRESHOLD_GUARDRAILS
            .into_iter()
            .for_each(|name| add(name, json!({"threshold": component.get_threshold(name)})));
        add("ordered_delegation", ordered);
        let repairs: Vec<_> =
            component.steps.iter().filter(|step| step.when.is_some()).map(Step::guard_to_json).collect();
        let repair = json!({"guard": repairs.first(), "max_attempts": repairs.len(), "exhaustion": "loud_fail"});
        add("conditional_repair", repair);
    }
    let mut isolation = if mode.is_orchestrated() {
        json!({"parent_tools": "none", "child_tools": "per_step_exact_mcp_allowlist"})
    } else {
        json!({"ignore_user_config": true, "ephemeral": mode == Mode::Exec})
    };
    isolation["approval_policy"] = json!("never");
    isolation["sandbox"] = json!("read-only");
    isolation["api_key_environment"] = json!("removed");
    add("isolated_codex_config", isolation);
    entries
}
