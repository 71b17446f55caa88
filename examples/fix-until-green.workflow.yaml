# Fixes the code until the tests pass. The tests are a command, so no model is paid to run them or trusted to report
# them. A failure or a rejection goes back to the worker, up to three times. The fix lands on a branch of its own.
#
#   codex-dw run examples/fix-until-green.workflow.yaml --arg 'test=cargo test' --allow-mutation
apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata:
  name: fix-until-green
  description: Fix the code until its tests pass, without touching the tests.
argsSchema:
  type: object
  additionalProperties: false
  properties:
    test: { type: string, default: make test, description: The shell line that runs the tests. }
    directory: { type: string, default: src, description: The only directory that may change. }
phases:
  # If the suite has to write build output, it runs again in a disposable worktree. A green suite costs no call.
  - id: baseline
    type: command
    command:
      id: test
      run: [sh, -c, "{{args.test}}"]
      allowFailure: true
  - id: fix
    type: agent
    when: { select: outputs.baseline.ok, equals: false }
    agent:
      id: patch
      mode: mutating
      ownership: ["{{args.directory}}/**"]
      prompt: |
        Make {{args.test}} pass by fixing the cause of each failure. It printed:
        {{outputs.baseline.stdout | text}}
        {{outputs.baseline.stderr | text}}
      outputSchema:
        type: object
        additionalProperties: false
        required: [summary]
        properties:
          summary: { type: string }
      verification:
        commands:
          - [sh, -c, "{{args.test}}"]
        repairs: 3
        prompt: The tests now pass. Reject the change if it hides a failure, or special-cases a test, instead of fixing it.
        outputSchema:
          type: object
          additionalProperties: false
          required: [accepted, reason]
          properties:
            accepted: { type: boolean }
            reason: { type: string }
