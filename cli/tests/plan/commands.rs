//! What a plan discloses about commands: their modes, network access, variables, input and call counts.

use serde_json::{Value, json};

use crate::environment;

const RELEASE: &str = r#"apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: release, description: Format and build. }
argsSchema: { type: object, properties: { tag: { type: string, default: v1 } } }
runtime:
  setup: [[make, tools], { run: [npm, ci], networkAccess: true, env: [NPM_TOKEN] }]
phases:
  - id: format
    type: command
    command:
      id: prettier
      run: [prettier, --write, src]
      mode: mutating
      ownership: ["src/**"]
      verification: { commands: [{ run: [npm, test], networkAccess: true, env: [DATABASE_URL] }] }
  - id: bundle
    type: command
    command: { id: pack, run: [npm, pack], mode: build, env: [CI], stdin: "tag {{args.tag}}", reads: ["src/**"] }
"#;

fn plan_script(body: &str) -> Value {
    let environment = environment();
    let meta = r#"export const meta = { name: "script", description: "Runs commands.", argsSchema: {} };"#;
    environment.write("script.ts", format!("{meta}\nexport async function run({{ command }}, args) {{ {body} }}"));
    environment.dw(["plan", "script.ts", "--json"]).succeeds().json()
}

#[test]
fn every_format_discloses_modes_network_and_variables() {
    let environment = environment();
    environment.write("release.yaml", RELEASE);
    let plan = |format| environment.dw(["plan", "release.yaml", "--format", format]).succeeds().stdout;
    insta::assert_snapshot!("text", plan("text"));
    for format in ["json", "mermaid", "dot", "html"] {
        let output = plan(format).to_lowercase().replace("#95;", "_");
        for expected in ["mutating", "build", "network", "npm_token", "database_url"] {
            assert!(output.contains(expected), "{format} lacks `{expected}`:\n{output}");
        }
    }
    let summary: Value = serde_json::from_str(&plan("json")).unwrap();
    let expected_setup =
        json!([["make", "tools"], {"run": ["npm", "ci"], "networkAccess": true, "env": ["NPM_TOKEN"]}]);
    assert_eq!((&summary["setup"], &summary["mutates"]), (&expected_setup, &json!(true)));
}

#[test]
fn a_plan_file_refuses_a_variable_that_was_added_after_review() {
    let environment = environment();
    environment.write("release.yaml", RELEASE);
    environment.dw(["plan", "release.yaml", "--out", "plan.json"]).succeeds();
    environment.write("release.yaml", RELEASE.replace("[CI]", "[CI, AWS_SECRET]"));
    environment.dw(["run", "--plan", "plan.json", "--allow-mutation"]).fails().assert_output_contains("AWS_SECRET");
}

#[test]
fn a_mutating_command_costs_a_call_only_for_its_verifier() {
    let verifier = "prompt: 'Check.', outputSchema: { type: 'object', properties: { accepted: { type: 'boolean' } } }";
    for (verification, call_count) in [("commands: [['make']]", 0), (verifier, 1)] {
        let options = format!("{{ mode: 'mutating', ownership: ['**'], verification: {{ {verification} }} }}");
        let summary = plan_script(&format!("return command('format', ['make'], {options});"));
        assert_eq!(summary["calls"], json!({"min": call_count, "max": call_count}));
        assert_eq!(summary["mutates"], true);
    }
}

#[test]
fn computed_access_is_never_planned_as_offline() {
    let writer = "mode: 'mutating', ownership: ['**']";
    for options in [
        "{ networkAccess: args.online }".to_owned(),
        format!("{{ {writer}, verification: {{ commands: args.checks }} }}"),
        format!("{{ {writer}, verification: {{ commands: [args.check] }} }}"),
    ] {
        let summary = plan_script(&format!("return command('tool', ['make'], {options});")).to_string();
        assert!(summary.contains(r#""networkAccess":true"#), "{options}: {summary}");
    }
    let summary = plan_script("return command('tool', ['make'], args.options);").to_string();
    assert!(summary.contains(r#""type":"unknown""#), "{summary}");
}

#[test]
fn a_computed_option_is_checked_when_the_command_is_requested() {
    let environment = environment();
    let meta = r#"export const meta = { name: "script", description: "Runs commands.", argsSchema: {} };"#;
    let body = "return command('tool', ['true'], JSON.parse(args.options.slice(1)));";
    environment.write("script.ts", format!("{meta}\nexport function run({{ command }}, args) {{ {body} }}"));
    for (options, expected) in [
        (r#"{"env": ["A=1"]}"#, "name of an environment variable"),
        (r#"{"reads": ["../a"]}"#, "the `reads` glob `../a`"),
        (r#"{"ownership": ["a"]}"#, "needs `mode: mutating`"),
    ] {
        environment
            .dw(["run", "script.ts", &format!("--arg=options=_{options}")])
            .fails()
            .assert_output_contains(expected);
    }
}
