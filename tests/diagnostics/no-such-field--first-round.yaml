apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: example, description: An example. }
argsSchema: { type: object, additionalProperties: false }
phases:
  - id: polish
    type: loop
    maxIterations: 3
    until: done
    agent:
      id: work
      prompt: Improve {{input.draft}}.
      outputSchema:
        type: object
        additionalProperties: false
        required: [draft, done]
        properties:
          draft: { type: string }
          done: { type: boolean }
