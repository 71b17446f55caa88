//! Identifies the steps of a component for persistent sessions.
//!
//! Stored sessions contain the binding hash, so the hashed JSON must not change.

use std::path::Path;

use dw_ir::ToolAllowlist;
use faster_hex::hex_string;
use indexmap::IndexMap;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{BoundComponent, PreparedProfile};

/// A step of the entry component.
#[derive(Clone, Debug)]
pub struct SessionStep {
    /// Name of the step, and of its phase in the lowered workflow.
    pub name: String,
    /// Hex SHA-256 of the step's prompt, model, tools, server and directory. A thread resumes only with an equal hash.
    pub binding_hash: String,
}

impl PreparedProfile {
    /// Returns the steps of the entry component, with hashes for the working directory `cwd`.
    pub fn list_session_steps(&self, cwd: &Path) -> Vec<SessionStep> {
        let BoundComponent { component, binding } = self.entry();
        let tools_by_step: IndexMap<_, _> =
            binding.tools_by_step.iter().map(|(step, tools)| (step, &tools.value)).collect();
        let require_tool: Vec<_> = binding.require_tool.iter().map(|step| &step.value).collect();
        let steps = component.steps.iter().map(|step| {
            let ToolAllowlist { server, tools, required } = binding.build_tool_allowlist(step);
            let hash_input = json!({
                "component": *component.id,
                "step": {
                    "enabledTools": tools,
                    "requireSuccessfulTool": required,
                    "name": *step.name,
                    "tier": *step.tier,
                    "model": binding.get_model(step),
                    "prompt": *step.prompt,
                    "consumes": step.consumed_artifacts(),
                    "produces": *step.produces,
                    "when": step.guard_to_json(),
                },
                "mcp": {
                    "name": server.name,
                    "command": server.command,
                    "args": server.args,
                    "toolsByStep": tools_by_step,
                    "requireTool": require_tool,
                },
                "cwd": cwd.to_string_lossy(),
            });
            SessionStep {
                name: step.name.value.clone(),
                binding_hash: hex_string(&Sha256::digest(hash_input.to_string())),
            }
        });
        steps.collect()
    }
}
