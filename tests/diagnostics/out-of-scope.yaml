apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: example, description: An example. }
argsSchema: { type: object, additionalProperties: false }
phases:
  - id: report
    type: agent
    agent:
      id: work
      prompt: Report on {{item.path}}.
      outputSchema:
        type: object
        additionalProperties: false
        required: [summary]
        properties:
          summary: { type: string }
