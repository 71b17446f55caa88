apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A misspelt required field. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review the code.
      output_schema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
