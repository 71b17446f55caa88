apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A placeholder after escapes. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: "Caf\u00e9\t\"menu\":\n\x7b{args.items.01}}"
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
