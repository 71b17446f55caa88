# Finds possible issues, has each one checked by an agent of its own, and reports those that hold. It changes nothing.
# If one check fails, the others still count, and `codex-dw resume` retries only that one.
#
#   codex-dw run examples/audit.workflow.yaml --arg 'focus=unchecked input'
apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata:
  name: audit
  description: Find possible issues, verify each one independently, and report those that hold.
argsSchema:
  type: object
  additionalProperties: false
  properties:
    path: { type: string, default: "." }
    focus: { type: string, default: security }
phases:
  - id: find
    type: agent
    agent:
      id: survey
      prompt: >-
        Audit the code under {{args.path}} with a focus on {{args.focus | text}}. List the most serious
        possible issues, each once, as a claim that someone else can check.
      outputSchema:
        type: object
        additionalProperties: false
        required: [issues]
        properties:
          issues:
            type: array
            maxItems: 20
            items:
              type: object
              additionalProperties: false
              required: [file, line, claim]
              properties:
                file: { type: string }
                line: { type: integer }
                claim: { type: string }
  - id: verify
    type: pipeline
    items: { select: outputs.find.issues }
    onError: continue
    stages:
      - id: challenge
        prompt: >-
          Try to disprove this claim by reading the code: {{item}}. Confirm it only if you can
          name the input that triggers it.
        outputSchema:
          type: object
          additionalProperties: false
          required: [confirmed, evidence]
          properties:
            confirmed: { type: boolean }
            evidence: { type: string }
  - id: report
    type: agent
    agent:
      id: write
      prompt: |
        Claims: {{outputs.find.issues}}
        The check of each, in the same order: {{outputs.verify}}
        Report the confirmed claims, the most serious first. Where a check has `ok: false` it did not finish, so list
        that claim as unverified.
      outputSchema:
        type: object
        additionalProperties: false
        required: [confirmed, unverified]
        properties:
          confirmed: { type: array, items: { type: string } }
          unverified: { type: array, items: { type: string } }
