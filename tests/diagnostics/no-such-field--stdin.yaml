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
  - id: step2
    type: command
    command:
      id: tool
      run: [wc]
      stdin: "{{outputs.step1.output}}"
      reads: ["{{outputs.step1.ok}}"]
