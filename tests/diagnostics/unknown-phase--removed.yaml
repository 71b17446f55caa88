apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A phase that is gone is one mistake. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review {{outputs.scan.files}}.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
  - id: report
    type: agent
    agent:
      id: read
      prompt: Compare {{outputs.review}} with {{outputs.scan}}.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
