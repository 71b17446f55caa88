apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: An unquoted colon. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: Task: review the code.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
