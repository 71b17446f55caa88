# Plans a migration, waits for a person to approve the plan, then migrates each package in a worktree of its own.
# Without a terminal the run pauses at the gate, and prints the `codex-dw approve` command that opens it.
#
#   codex-dw run examples/gated-migration.workflow.yaml --allow-mutation \
#     --arg 'goal=use ES modules' --arg 'packages=["packages/api", "packages/web"]'
apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata:
  name: gated-migration
  description: Plan a migration, ask for approval, then apply and verify it in each package.
argsSchema:
  type: object
  additionalProperties: false
  required: [goal, packages]
  properties:
    goal: { type: string, minLength: 1 }
    packages:
      description: The directory of each package.
      type: array
      items: { type: string, minLength: 1 }
      uniqueItems: true
      minItems: 1
      maxItems: 6
phases:
  - id: plan
    type: agent
    agent:
      id: draft
      prompt: >-
        Plan how to reach this goal in each of {{args.packages}}: {{args.goal | text}}.
        Give steps that apply to one package at a time, and say what could break.
      outputSchema:
        type: object
        additionalProperties: false
        required: [steps, risks]
        properties:
          steps: { type: array, items: { type: string } }
          risks: { type: array, items: { type: string } }
  - id: gate
    type: approval
    message: |
      Migrate {{args.packages}}?
      Steps: {{outputs.plan.steps}}
      Risks: {{outputs.plan.risks}}
  - id: migrate
    type: pipeline
    items: { select: args.packages }
    stages:
      - id: apply
        mode: mutating
        ownership: ["{{item}}/**"]
        prompt: Apply the approved steps to {{item}}, and to nothing else. They are {{outputs.plan.steps}}.
        outputSchema:
          type: object
          additionalProperties: false
          required: [summary]
          properties:
            summary: { type: string }
        verification:
          repairs: 1
          prompt: Accept the change only if it follows the approved steps and {{item}} now meets the goal {{args.goal}}.
          outputSchema:
            type: object
            additionalProperties: false
            required: [accepted, reason]
            properties:
              accepted: { type: boolean }
              reason: { type: string }
