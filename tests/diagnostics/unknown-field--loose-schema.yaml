apiVersion: codex.openai.com/v1alpha1
kind: Workflow
argsSchema: { type: object }
metadata:
  name: case
  description: A schema and a command that have lost their keys.
  type: object
  required: [path]
phases:
  - id: test
    type: command
    command: cargo test
