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
        required: [files, risky, level]
        properties:
          files: { type: array, maxItems: 5, items: { type: string } }
          risky: { type: boolean }
          level: { type: string, enum: [low, high] }
  - id: report
    type: agent
    agent:
      id: work
      prompt: Report on {{outputs.scna.files}}.
      outputSchema:
        type: object
        additionalProperties: false
        required: [summary]
        properties:
          summary: { type: string }
