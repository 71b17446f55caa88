apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A duration with no unit. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review the code.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
      timeout: 90
      idleTimeout: 0s
