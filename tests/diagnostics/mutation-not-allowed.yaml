# command: run
apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: example, description: An example. }
argsSchema: { type: object, additionalProperties: false }
phases:
  - id: fix
    type: agent
    agent:
      id: work
      mode: mutating
      ownership: ["src/**"]
      prompt: Fix the bug.
      outputSchema:
        type: object
        additionalProperties: false
        required: [summary]
        properties:
          summary: { type: string }
      verification:
        prompt: Check the fix.
        outputSchema:
          type: object
          additionalProperties: false
          required: [accepted]
          properties:
            accepted: { type: boolean }
