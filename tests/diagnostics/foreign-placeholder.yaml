apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Placeholders from other languages. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: |
        Review ${args.path} and {args.other},
        then ${{ args.last }}. Leave ${HOME} and {item} alone.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
