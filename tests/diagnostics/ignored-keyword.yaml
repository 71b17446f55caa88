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
          files: { type: array, maxItem: 5, items: { type: string } }
