apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Literal JSON that ends in two braces. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: |
        Answer like {"a": {"b": 1}}.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
