apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A glob with braces needs quotes. }
argsSchema: { type: object }
phases:
  - id: fix
    type: agent
    agent:
      id: read
      prompt: Fix.
      ownership: [src/*.{ts,js}]
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
