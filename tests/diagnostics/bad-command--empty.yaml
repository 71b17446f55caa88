apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: No program. }
argsSchema: { type: object }
phases:
  - id: test
    type: command
    command:
      id: suite
      run: []
