apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: example, description: An example. }
argsSchema: { type: object, additionalProperties: false }
phases:
  - id: scan
    type: agent
    agent:
      id: list
      prompt: List the files.
      outputSchema: { type: object }
