apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: example, description: An example. }
argsSchema: { type: object }
phases:
  - id: step1
    type: command
    command:
      id: tool
      run: [cargo, fmt]
      mode: mutating
      ownership: ["src/**"]
      reads: ["src/**"]
