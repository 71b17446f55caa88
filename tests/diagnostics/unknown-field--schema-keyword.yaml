apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A schema that is not indented under its key. }
argsSchema:
type: object
properties:
  path: { type: string, default: src }
phases:
  - id: gate
    type: approval
    message: Review {{args.path}}?
