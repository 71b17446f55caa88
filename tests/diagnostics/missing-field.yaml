apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A loop with no end. }
argsSchema: { type: object }
phases:
  - id: review
    type: loop
    agent:
      id: read
      prompt: Review the code.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
