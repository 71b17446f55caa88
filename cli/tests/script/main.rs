//! TypeScript coordinators, through the real binary and the real Codex CLI.

mod additions;
mod resume;
mod styles;

use std::path::{Path, PathBuf};

use dw_test_support::TestEnvironment;

fn shipped(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Writes `w.ts`, whose `run` has this body from line 5 on. `ask(id, prompt, options)` is answered with `{text}`.
fn coordinator(environment: &TestEnvironment, body: &str) {
    let head = r#"export const meta = { name: "test", description: "A test.", argsSchema: { type: "object" } };
const strict = (properties: object) => ({ type: "object", additionalProperties: false, required: Object.keys(properties), properties });
export async function run(context: any, args: any) {
const ask = (id: string, prompt: string, more = {}) => context.agent(id, prompt, { outputSchema: strict({ text: { type: "string" } }), ...more });"#;
    environment.write("w.ts", format!("{head}\n{body}\n}}\n"));
}

fn asked(environment: &TestEnvironment, text: &str) -> usize {
    environment.model.requests_for(text).len()
}

fn call_ids(environment: &TestEnvironment) -> Vec<String> {
    let mut ids: Vec<_> = environment.last_run().state()["calls"].as_object().unwrap().keys().cloned().collect();
    ids.sort();
    ids
}

fn has_event(environment: &TestEnvironment, kind: &str, call: &str) -> bool {
    let events = environment.runs().pop().map_or_default(|run| run.events());
    events.iter().any(|event| event["type"] == kind && event["callId"].as_str().unwrap_or_default() == call)
}
