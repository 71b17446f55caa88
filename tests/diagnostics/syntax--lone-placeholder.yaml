apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Text that is only a placeholder. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: {{args.task}}
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
