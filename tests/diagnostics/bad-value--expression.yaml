apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: An expression in a condition. }
argsSchema: { type: object }
phases:
  - id: gate
    type: approval
    message: Review {{args.path}}?
    when: args.mode == 'full'
