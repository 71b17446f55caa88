apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Three broken placeholders in a folded prompt. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: >-
        Review {{args.path | json}} and
        then {{args.other} with
        care. {{}}
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
