apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: example, description: An example. }
argsSchema: { type: object }
phases:
  - id: format
    type: pipeline
    items: [api, web]
    stages:
      - { id: tool, run: [prettier, --write, "{{item}}"], mode: mutating, ownership: ["**/*.ts"] }
