//! Generates workflows of a given size. Every agent's prompt begins with `Task`.

use dw_test_support::{Value, json};

/// The maximum call count without `--profile fleet`.
const MAX_LARGE_PROFILE_CALLS: usize = 100;

pub fn select_profile_flag(calls: usize) -> &'static str {
    if calls > MAX_LARGE_PROFILE_CALLS { "--profile fleet" } else { "" }
}

fn build_object_schema(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({"type": "object", "additionalProperties": false, "required": required, "properties": properties})
}

pub fn build_note_schema() -> Value {
    build_object_schema(json!({"note": {"type": "string"}}))
}

pub fn build_agent(id: &str, prompt: &str) -> Value {
    json!({"id": id, "prompt": prompt, "outputSchema": build_note_schema()})
}

pub fn build_workflow(concurrency: usize, phases: Vec<Value>) -> Value {
    json!({
        "apiVersion": "codex.openai.com/v1alpha1",
        "kind": "Workflow",
        "metadata": {"name": "benchmark", "description": "Made by the benchmark."},
        "argsSchema": {"type": "object"},
        "runtime": {"profile": "large", "concurrency": concurrency},
        "phases": phases,
    })
}

pub fn build_pipeline(items: usize, stages: &[Value]) -> Value {
    let items: Value = (0..items).map(|number| json!({"n": number})).collect();
    json!({"id": "work", "type": "pipeline", "items": items, "key": "n", "stages": stages})
}

/// A pipeline of one stage over `calls` items, with a concurrency of 16.
pub fn build_fan_out(calls: usize) -> Value {
    build_workflow(16, vec![build_pipeline(calls, &[build_agent("ask", "Task {{item.n}}.")])])
}

/// A parallel phase of `calls` agents.
pub fn build_parallel(calls: usize) -> Value {
    let agents: Value =
        (0..calls).map(|number| build_agent(&format!("a{number}"), &format!("Task {number}."))).collect();
    build_workflow(16, vec![json!({"id": "work", "type": "parallel", "agents": agents})])
}

/// A sequence of `calls` phases, each of which reads the output of the previous one.
pub fn build_chain(calls: usize) -> Value {
    let phase = |number: usize| {
        let reads = number.checked_sub(1).map_or_default(|earlier| format!("{{{{outputs.p{earlier}.note}}}}"));
        json!({"id": format!("p{number}"), "type": "agent", "agent": build_agent("ask", &format!("Task {number}. {reads}"))})
    };
    build_workflow(16, (0..calls).map(phase).collect())
}

/// A schema of 9 nested objects with `properties` properties in total, and a prompt that selects the innermost one.
pub fn build_deep_schema(properties: usize) -> Value {
    let level = |inner: Value, _| {
        let mut level: Value =
            (0..properties / 8).map(|number| (format!("p{number}"), json!({"type": "string"}))).collect();
        level["inner"] = inner;
        build_object_schema(level)
    };
    let mut workflow = build_chain(2);
    workflow["phases"][0]["agent"]["outputSchema"] = (0..8).fold(build_note_schema(), level);
    workflow["phases"][1]["agent"]["prompt"] = format!("Task {{{{outputs.p0{}.note}}}}.", ".inner".repeat(8)).into();
    workflow
}

/// Writer `N` owns the directory `dN`, and the concurrency is 4.
pub fn build_writers(count: usize) -> Value {
    let verdict = build_object_schema(json!({"accepted": {"type": "boolean"}, "reason": {"type": "string"}}));
    let writer = |number: usize| {
        let mut writer = build_agent(&format!("w{number}"), &format!("Task: edit d{number}."));
        writer["mode"] = "mutating".into();
        writer["ownership"] = json!([format!("d{number}/**")]);
        writer["verification"] = json!({"prompt": "Check the change.", "outputSchema": verdict});
        writer
    };
    build_workflow(
        4,
        vec![json!({"id": "work", "type": "parallel", "agents": (0..count).map(writer).collect::<Value>()})],
    )
}

/// A coordinator with a function for each of its calls.
pub fn build_script(calls: usize) -> String {
    let task = |number| {
        format!(
            "  (context: WorkflowContext) => context.agent(\"a{number}\", `Task ${{{number}}}.`, {{ outputSchema }}),\n"
        )
    };
    format!(
        r#"import type {{ WorkflowContext }} from "codex-dynamic-workflows";
export const meta = {{ name: "benchmark", description: "Made by the benchmark.", argsSchema: {{ type: "object" }}, profile: "large" }};
const outputSchema = {};
const tasks = [
{}];
export async function run(context: WorkflowContext) {{
  return context.phase("work", () => Promise.all(tasks.map((task) => task(context))));
}}
"#,
        build_note_schema(),
        (0..calls).map(task).collect::<String>(),
    )
}

/// [`build_fan_out`] in the app-server peer's language.
pub fn build_peer_fan_out(calls: usize) -> String {
    format!(
        r#"export const meta = {{ name: "benchmark", description: "Made by the benchmark." }};
return await parallel(Array.from({{ length: {calls} }}, (_, n) => () => agent(`Task ${{n}}.`, {{ schema: {} }})));
"#,
        build_note_schema()
    )
}
