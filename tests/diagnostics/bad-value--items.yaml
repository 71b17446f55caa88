apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A selector where items belong. }
argsSchema: { type: object }
phases:
  - id: review
    type: pipeline
    items: args.files
    stages:
      - id: read
        prompt: Review {{item}}.
        outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
