apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: example, description: An example. }
argsSchema: { type: object, additionalProperties: false }
phases:
  - id: scan
    type: agent
    agent:
      id: work
      prompt: List the files.
      outputSchema:
        type: object
        additionalProperties: false
        required: [files]
        properties:
          files: { type: array, maxItems: 40, items: { type: string } }
  - id: review
    type: pipeline
    items: { select: outputs.scan.files }
    stages:
      - id: read
        prompt: Review {{item}}.
        outputSchema:
          type: object
          additionalProperties: false
          required: [summary]
          properties:
            summary: { type: string }
