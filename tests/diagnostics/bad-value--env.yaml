apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: example, description: An example. }
argsSchema: { type: object }
runtime:
  setup:
    - { run: [npm, ci], env: [2FA] }
phases:
  - id: step1
    type: command
    command:
      id: tool
      run: [npm, publish]
      env: [CI=1, $NPM_TOKEN]
  - id: step2
    type: command
    command:
      id: tool
      run: [npm, publish]
      env: NPM_TOKEN
