apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Brackets in a selector. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review the code.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
result: outputs.review[0]
