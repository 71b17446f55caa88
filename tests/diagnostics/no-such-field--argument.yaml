# flags: --arg path=src
apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: example, description: An example. }
argsSchema:
  type: object
  additionalProperties: false
  required: [path]
  properties:
    path: { type: string }
    depth: { type: integer, minimum: 1 }
phases:
  - id: report
    type: agent
    agent:
      id: work
      prompt: Go {{args.depth}} levels into {{args.path}}.
      outputSchema:
        type: object
        additionalProperties: false
        required: [summary]
        properties:
          summary: { type: string }
