apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: An agent written into its phase. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    prompt: Review the code.
    outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
