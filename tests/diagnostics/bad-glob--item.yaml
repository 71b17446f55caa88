apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: edit, description: Change some files. }
argsSchema: { type: object }
phases:
  - id: edit
    type: pipeline
    items: [{ name: api, path: packages/api }, { name: web, path: ../web }]
    key: name
    stages:
      - id: tidy
        mode: mutating
        ownership: ["{{item.path}}/**"]
        prompt: Tidy up {{item.name}}.
        outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
        verification:
          prompt: Check the change.
          outputSchema: { type: object, additionalProperties: false, required: [accepted], properties: { accepted: { type: boolean } } }
