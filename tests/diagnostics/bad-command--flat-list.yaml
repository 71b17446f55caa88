apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: One command where a list of them belongs. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review the code.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
      mode: mutating
      ownership: ["src/**"]
      verification:
        prompt: Check the change.
        outputSchema: { type: object, additionalProperties: false, required: [accepted], properties: { accepted: { type: boolean } } }
        commands: [cargo, test]
