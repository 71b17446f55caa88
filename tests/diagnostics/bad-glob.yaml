apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: edit, description: Change some files. }
argsSchema: { type: object }
phases:
  - id: edit
    type: agent
    agent:
      id: tidy
      mode: mutating
      ownership: ["../shared/**", "src/@(a|b)/**", "v{1..3}/**", "/etc/**", "!docs/**"]
      prompt: Tidy up.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
      verification:
        prompt: Check the change.
        outputSchema: { type: object, additionalProperties: false, required: [accepted], properties: { accepted: { type: boolean } } }
