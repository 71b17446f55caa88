apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A list of agents in an agent phase. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agents:
      - { id: read, prompt: Review the code., outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } } }
