apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: The text of a block is not indented. }
argsSchema: { type: object }
phases:
  - id: fix
    type: agent
    agent:
      id: read
      prompt: |
      Fix this.
      Then that.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
