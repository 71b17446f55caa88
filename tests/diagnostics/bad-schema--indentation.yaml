apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A property has lost its keywords. }
argsSchema:
  type: object
  properties:
    paths:
    type: array
    maxItems: 3
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
