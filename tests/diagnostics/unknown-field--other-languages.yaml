apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Habits from other workflow languages. }
argsSchema: { type: object }
phases:
  - id: scan
    type: agent
    agent:
      id: read
      prompt: Scan.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
  - id: each
    type: pipeline
    needs: scan
    items: [a]
    stages:
      - agent:
          id: read
          prompt: Read {{item}}.
          outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
