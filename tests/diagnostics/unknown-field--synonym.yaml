apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Another word for a required field. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      instructions: Review the code.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
