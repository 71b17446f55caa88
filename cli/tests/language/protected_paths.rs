//! The paths that Codex's sandbox keeps read-only, and the refusal of a writer that owns nothing else.

use dw_ir::PROTECTED_PATHS;
use dw_test_support::{Action, TestEnvironment};
use serde_json::json;

/// The script computes `ownership`, so only the run-time check sees it.
const WRITER: &str = r#"
export const meta = { name: "write", description: "Writes files.", argsSchema: {} };
const outputSchema = { type: "object", properties: { accepted: { type: "boolean" } } };
export function run({ agent }, args) {
  const verification = { prompt: "Judge the change.", outputSchema };
  return agent("write", "Write the files.", { mode: "mutating", ownership: [args.glob], outputSchema, verification });
}"#;

/// The glob comes from a command's output.
const SELECTED_WRITER: &str = r#"apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: write, description: Writes files. }
argsSchema: { type: object }
phases:
  - { id: select, type: command, command: { id: print, run: [printf, .agents] } }
  - id: write
    type: agent
    agent:
      id: write
      prompt: Write the files.
      mode: mutating
      ownership: ["{{outputs.select.stdout}}/**"]
      outputSchema: &verdict { type: object, properties: { accepted: { type: boolean } } }
      verification: { prompt: Judge the change., outputSchema: *verdict }
"#;

fn create_environment() -> TestEnvironment {
    let environment = TestEnvironment::new();
    environment.write("write.ts", WRITER);
    environment.write("write.yaml", SELECTED_WRITER);
    environment.init_repository();
    environment
}

#[test]
fn the_sandbox_denies_the_protected_paths_only_at_the_root() {
    let environment = create_environment();
    let directories = format!("{} .github nested/.agents nested/.codex", PROTECTED_PATHS.join(" "));
    let script =
        format!("for name in {directories}; do mkdir -p $name && echo text > $name/file || echo $name >> denied; done");
    environment.model.on("Judge the change.", [Action::reply(json!({"accepted": true}))]);
    environment.model.once("Write the files.", Action::shell(script));
    environment.dw(["run", "write.ts", "--allow-mutation", "--arg", "glob=**"]).succeeds();
    let denied = environment.git(["show", &format!("codex-dw/{}/integration:denied", environment.last_run().id)]);
    assert_eq!(denied.lines().collect::<Vec<_>>(), PROTECTED_PATHS);
}

#[test]
fn ownership_that_is_protected_at_run_time_is_refused_before_any_call() {
    let environment = create_environment();
    for arguments in [&["write.yaml"][..], &["write.ts", "--arg", "glob=.agents/**"]] {
        let outcome = environment.dw(["run", "--allow-mutation"].iter().chain(arguments)).fails();
        outcome.assert_output_contains("keeps `.agents/**` read-only");
    }
    assert_eq!(environment.model.requests().len(), 0);
}
