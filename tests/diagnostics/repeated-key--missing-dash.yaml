apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Two stages have run together. }
argsSchema: { type: object }
phases:
  - id: each
    type: pipeline
    items: [a]
    stages:
      - id: first
        prompt: Plan.
        outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
        id: second
        prompt: Check.
        outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
