# Reviews several scopes at once, then merges the findings into one report. It changes nothing.
#
#   codex-dw run examples/review.workflow.yaml
#   codex-dw run examples/review.workflow.yaml --arg path=src --arg 'scopes=["error handling"]'
apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata:
  name: review
  description: Review the code from several angles, then write one ranked report.
argsSchema:
  type: object
  additionalProperties: false
  properties:
    path: { type: string, default: "." }
    scopes:
      type: array
      items: { type: string, minLength: 1 }
      minItems: 1
      maxItems: 8
      default: [correctness, security, tests]
phases:
  - id: review
    type: pipeline
    items: { select: args.scopes }
    stages:
      - id: inspect
        prompt: >-
          Review the code under {{args.path}} for {{item | text}}. Report only defects
          that you can point to, each with its file and line.
        outputSchema:
          type: object
          additionalProperties: false
          required: [findings]
          properties:
            findings:
              type: array
              items:
                type: object
                additionalProperties: false
                required: [severity, file, line, summary]
                properties:
                  severity: { type: string, enum: [high, medium, low] }
                  file: { type: string }
                  line: { type: integer }
                  summary: { type: string }
  - id: report
    type: agent
    agent:
      id: synthesise
      prompt: |
        Reviewers looked at {{args.scopes}} and found, in that order:
        {{outputs.review}}
        Check each finding against the code, drop the wrong ones, merge those that share a cause, and rank the rest.
      outputSchema:
        type: object
        additionalProperties: false
        required: [verdict, summary, actions]
        properties:
          verdict: { type: string, enum: [ship, fix-first] }
          summary: { type: string }
          actions: { type: array, items: { type: string } }
result: outputs.report
