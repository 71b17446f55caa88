apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: What reads a phase with no id is not a mistake. }
argsSchema: { type: object }
phases:
  - type: agent
    agent:
      id: read
      prompt: Scan.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review {{outputs.scan}}.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
