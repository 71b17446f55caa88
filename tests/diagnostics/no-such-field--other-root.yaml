apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: The item is confused with the input. }
argsSchema: { type: object }
phases:
  - id: each
    type: pipeline
    items: [{ path: a }]
    stages:
      - { id: first, prompt: Plan., outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } } }
      - id: second
        prompt: Check {{input.path}} against {{outputs.first}}.
        outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
