apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: edit, description: Change some files. }
argsSchema: { type: object }
phases:
  - id: edit
    type: parallel
    agents:
      - id: one
        mode: mutating
        ownership: [src/**]
        workspaceKey: shared
        prompt: Tidy up.
        outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
        verification:
          prompt: Check the change.
          outputSchema: { type: object, additionalProperties: false, required: [accepted], properties: { accepted: { type: boolean } } }
      - id: two
        mode: mutating
        ownership: [docs/**]
        workspaceKey: shared
        prompt: Tidy up.
        outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
        verification:
          prompt: Check the change.
          outputSchema: { type: object, additionalProperties: false, required: [accepted], properties: { accepted: { type: boolean } } }
