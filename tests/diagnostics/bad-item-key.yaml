apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: example, description: An example. }
argsSchema: { type: object, additionalProperties: false }
phases:
  - id: review
    type: pipeline
    items:
      - { name: core api }
      - { name: core/api }
    key: name
    stages:
      - id: read
        prompt: Review {{item.name}}.
        outputSchema:
          type: object
          additionalProperties: false
          required: [summary]
          properties:
            summary: { type: string }
