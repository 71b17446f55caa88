apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Several wrong values. }
argsSchema: { type: object }
runtime:
  concurrency: 17
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review the code.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
      networkAccess: no
      model: 5.6
      reasoningEffort: hihg
