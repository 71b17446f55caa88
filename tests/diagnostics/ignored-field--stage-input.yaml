apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Input on a stage. }
argsSchema: { type: object }
phases:
  - id: review
    type: pipeline
    items: [api, web]
    stages:
      - id: read
        input: { depth: 2 }
        prompt: Review {{item}}.
        outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
