apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: example, description: An example. }
argsSchema: { type: object }
runtime:
  setup: [{ run: [make, "{{arg.target}}"], networkAccess: true }]
phases:
  - { id: test, type: command, command: { id: suite, run: [make, test], mode: build } }
