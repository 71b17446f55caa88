apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Setup with no writer. }
argsSchema: { type: object }
runtime:
  setup: [[npm, ci]]
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
