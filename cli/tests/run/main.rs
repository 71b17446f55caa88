//! Running, resuming and watching workflows, through the real binary and the real Codex CLI.

mod approvals;
mod budgets;
mod calls;
mod command_modes;
mod commands;
mod corpus;
mod dry;
mod fingerprints;
mod lifecycle;
mod phases;
mod releases;
mod resume;
mod snapshots;
mod staleness;
mod stored_runs;
mod watching;

use dw_test_support::TestEnvironment;

const TRANSPORTS: [&str; 2] = ["turn", "exec"];

/// Writes `w.yaml`. In `body`, `$TEXT` is a schema for `{text}` and `$FLAG` one for `{flag}`.
fn workflow(environment: &TestEnvironment, body: &str) {
    let object = |name: &str, kind: &str| {
        format!(
            "{{type: object, additionalProperties: false, required: [{name}], properties: {{{name}: {{type: {kind}}}}}}}"
        )
    };
    let body = body.replace("$TEXT", &object("text", "string")).replace("$FLAG", &object("flag", "boolean"));
    let head = "apiVersion: codex.openai.com/v1alpha1\nkind: Workflow\nmetadata: {name: test, description: A test.}";
    environment.write("w.yaml", format!("{head}\nargsSchema: {{type: object}}\n{body}\n"));
}

/// Two phases, of which the second reads the first.
fn draft_then_edit(environment: &TestEnvironment) {
    workflow(
        environment,
        r#"
phases:
  - {id: draft, type: agent, agent: {id: write, prompt: "Write it.", outputSchema: $TEXT}}
  - {id: edit, type: agent, agent: {id: polish, prompt: "Polish {{outputs.draft.text}}.", outputSchema: $TEXT}}"#,
    );
}

fn edit(environment: &TestEnvironment, from: &str, to: &str) {
    let text = environment.read("w.yaml");
    assert!(text.contains(from), "{from} is not in {text}");
    environment.write("w.yaml", text.replace(from, to));
}

/// How many requests the model has had whose prompt holds `text`.
fn asked(environment: &TestEnvironment, text: &str) -> usize {
    environment.model.requests_for(text).len()
}
