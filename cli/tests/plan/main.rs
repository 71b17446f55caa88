//! `plan`, plan files and `report`, through the real binary.

mod browser;
mod commands;
mod files;
mod formats;
mod generated;
mod pages;

use dw_test_support::TestEnvironment;

/// Two independent phases, a gated pipeline and a report.
const REVIEW: &str = r#"apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: review, description: Review the café's code. }
argsSchema:
  type: object
  required: [areas]
  properties:
    areas: { type: array, maxItems: 4, items: { type: string } }
phases:
  - id: survey
    type: agent
    agent:
      id: look
      model: gpt-5.6-terra
      prompt: |
        Survey {{args.areas}}.
        Be brief.
      outputSchema: &answer
        type: object
        additionalProperties: false
        required: [text]
        properties: { text: { type: string } }
  - id: read
    type: pipeline
    items: { select: args.areas }
    stages:
      - { id: one, prompt: "Read {{item | text}}.", networkAccess: true, outputSchema: *answer }
  - id: report
    type: agent
    agent: { id: write, prompt: "Sum up {{outputs.survey.text}} and {{outputs.read}}.", outputSchema: *answer }
"#;

const AREAS: &str = r#"--arg=areas=["api","web"]"#;

/// A command, then a writer whose work a command checks.
const FIX: &str = r#"apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: fix, description: Fix it. }
argsSchema: { type: object }
runtime: { setup: [[echo, setting up]] }
phases:
  - { id: probe, type: command, command: { id: list, run: [ls, -a] } }
  - id: fix
    type: agent
    agent:
      id: edit
      mode: mutating
      ownership: ["src/**"]
      prompt: Make the change.
      outputSchema: { type: object, additionalProperties: false }
      verification:
        commands: [[test, -f, src/new.txt]]
        prompt: Judge the change.
        outputSchema:
          type: object
          additionalProperties: false
          required: [accepted, reason]
          properties: { accepted: { type: boolean }, reason: { type: string } }
"#;

fn environment() -> TestEnvironment {
    let environment = TestEnvironment::new();
    environment.write("review.yaml", REVIEW);
    environment.write("fix.yaml", FIX);
    environment
}
