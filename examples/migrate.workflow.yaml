# One writer and one verifier for each package. Each writer works in a worktree of its own and may change only its own
# package. What the verifiers accept lands on one branch, which you look at with `codex-dw diff` and merge yourself.
#
#   codex-dw run examples/migrate.workflow.yaml --allow-mutation --args-json \
#     '{"goal": "use ES modules", "packages": [{"name": "api", "path": "packages/api"}]}'
apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata:
  name: migrate
  description: Apply and verify one migration in each package.
argsSchema:
  type: object
  additionalProperties: false
  required: [goal, packages]
  properties:
    goal: { type: string, minLength: 1, description: What should be true of every package afterwards. }
    packages:
      type: array
      minItems: 1
      maxItems: 12
      items:
        type: object
        additionalProperties: false
        required: [name, path]
        properties:
          name: { type: string }
          path: { type: string, description: "The package's directory, from the repository's root." }
runtime:
  profile: medium
  concurrency: 4
phases:
  - id: migrate
    type: pipeline
    items: { select: args.packages }
    key: name
    stages:
      - id: apply
        mode: mutating
        ownership: ["{{item.path}}/**"]
        prompt: |
          Migrate the package in {{item.path}}. The goal: {{args.goal | text}}
          Keep its behaviour, and make no change that the goal does not need.
        outputSchema:
          type: object
          additionalProperties: false
          required: [summary]
          properties:
            summary: { type: string }
        verification:
          repairs: 1
          prompt: >-
            Accept the change only if the whole package now meets the goal, behaves as before, and has no unrelated
            edits. If you reject it, say exactly what is left to do.
          outputSchema:
            type: object
            additionalProperties: false
            required: [accepted, reason]
            properties:
              accepted: { type: boolean }
              reason: { type: string }
