apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Habits from other template languages. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: |
        Review {{args.count + 1}} files under {{args.path || "src"}}.
        {{#each args.files}} {{this.path}} {{/each}}
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
