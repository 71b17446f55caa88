apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A hash in plain text. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review pull request #12 for defects.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
