# flags: --args-json {}
apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A default of the wrong type does not stop a run. }
argsSchema:
  type: object
  properties:
    branch: { type: string, default: null }
    path: { type: string, description: Where to look, from the root }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
