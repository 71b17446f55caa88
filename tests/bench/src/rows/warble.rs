//! Commands of `warble-codex-local`.

use std::fs;

use dw_test_support::{Action, Value, codex_binary, json};

use super::{OURS, Rows, WITH_FLOOR};
use crate::fixture::{Fixture, Tool, Workload};

const MODELS: &str =
    "--model gpt-5.6-luna --orchestrator-model gpt-5.6-luna --cheap-model gpt-5.6-luna --strong-model gpt-5.6-luna";

pub(super) fn add_rows(rows: &mut Rows) {
    rows.add_scaled(("manifest", "manifest, a component of N steps"), 10, OURS, |fixture, _, steps| {
        prepare_chain(fixture, "manifest ir.json", "exec", steps)
    });
    for transport in ["exec", "turn", "orchestrate"] {
        let names =
            (&*format!("dispatch-{transport}"), &*format!("dispatch on {transport}, N steps with an MCP server"));
        rows.add_scaled(names, 3, WITH_FLOOR, move |fixture, tool, steps| {
            select_workload(
                fixture,
                tool,
                steps,
                prepare_chain(fixture, "dispatch ir.json Go", transport, steps).with_request_count(steps),
            )
        });
    }
    rows.add_scaled(
        ("dispatch-composed", "dispatch, a step that calls a component N times"),
        3,
        WITH_FLOOR,
        prepare_composition,
    );
}

/// Returns `workload`, or for [`Tool::Floor`] a workload of `turns` sequential turns, each on a thread with the MCP server.
fn select_workload(fixture: &Fixture, tool: Tool, turns: usize, workload: Workload) -> Workload {
    if tool != Tool::Floor {
        return workload;
    }
    fixture.warm_up_codex();
    let mut floor = Workload::floor(turns, 1).with_request_count(turns);
    floor.args.extend(fixture.environment.mcp_server());
    floor
}

fn prepare_chain(fixture: &Fixture, command: &str, transport: &str, steps: usize) -> Workload {
    fixture.environment.model.add_rule(move |request| {
        let step = (0..steps).find(|step| request.prompt.contains(&format!("Task {step}.")))?;
        let (name, key) = (format!("s{step}"), format!("v{step}"));
        let envelope = json!({"warble_step": name, "produces": key, "ok": true, "value": "done", "error": null});
        Some(Action::reply(if request.prompt.contains("warble_step") { envelope } else { json!({key: "done"}) }))
    });
    let server = fixture.environment.mcp_server();
    let server = format!("--server-command {} --server-arg {}", server[0], server[1..].join(" --server-arg "));
    let flags = format!("--component root --transport {transport} {server} {MODELS}");
    prepare_ir(fixture, &[build_component("root", steps)], &format!("{command} {flags}"))
}

fn prepare_composition(fixture: &Fixture, tool: Tool, calls: usize) -> Workload {
    let mut root = build_component("root", 1);
    root["llm_calls"][0]["prompt"] = "Ask the helper.".into();
    root["llm_calls"][0]["component_calls"] = json!([{"alias": "helper", "component": "helper"}]);
    root["required_capabilities"] = json!(["llm:cheap", "component_invocation"]);
    let answer = Action::reply(json!({"v0": "done"}));
    let call = Action::tool("warble_components.helper", json!({"request": "Go"}));
    fixture.environment.model.on("Task 0.", [answer.clone()]);
    fixture.environment.model.on("Ask the helper.", vec![call; calls].into_iter().chain([answer]));

    let server = fixture.environment.mcp_server();
    let binding = json!({
        "transport": "orchestrate",
        "models": {"orchestrator": "gpt-5.6-luna", "cheap": "gpt-5.6-luna", "strong": "gpt-5.6-luna"},
        "context": "None.",
        "mcp": {"name": "data", "command": server[0], "args": server[1..], "toolsByStep": {"s0": ["echo"]}},
    });
    fixture.environment.write("bindings.json", json!({"components": {"root": binding, "helper": binding}}).to_string());
    let args = "dispatch ir.json Go --component root --transport orchestrate --component-bindings bindings.json";
    select_workload(
        fixture,
        tool,
        calls + 1,
        prepare_ir(fixture, &[root, build_component("helper", 1)], args).with_request_count(2 * calls + 1),
    )
}

fn prepare_ir(fixture: &Fixture, components: &[Value], args: &str) -> Workload {
    let ir = json!({"warble_ir_version": "0.9", "profile": "benchmark", "config": {}, "context_binding": null, "components": components});
    fixture.environment.write("ir.json", ir.to_string());
    // A dedicated home has no `config.toml`, so the offline settings have to be flags.
    fixture.environment.use_codex(&codex_binary(), &[]);
    fs::create_dir(fixture.environment.root.join("dedicated")).unwrap();
    let program = fixture.binaries.join("warble-codex-local").to_string_lossy().into_owned();
    Workload { program: Some(vec![program]), ..Workload::new(&format!("{args} --codex-home ../dedicated")) }
}

/// Each step consumes the output of the previous step.
fn build_component(id: &str, steps: usize) -> Value {
    let step = |number: usize| {
        json!({
            "name": format!("s{number}"),
            "tier": "cheap",
            "prompt": format!("Task {number}."),
            "consumes": Vec::from_iter(number.checked_sub(1).map(|earlier| format!("v{earlier}"))),
            "produces": format!("v{number}"),
            "conditional": false,
            "when": null,
        })
    };
    json!({
        "id": id,
        "verb": id,
        "type": "analytical",
        "realization_kind": "skill",
        "entrypoint": true,
        "context_binding": null,
        "trigger": {"kind": "one_shot"},
        "effect": {"outcome": {"kind": "none"}, "render_blocks": []},
        "guardrails": [{"name": "read_only_execution", "locked": true}],
        "required_capabilities": ["llm:cheap"],
        "llm_calls": (0..steps).map(step).collect::<Value>(),
    })
}
