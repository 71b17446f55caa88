# flags: --args-json {}
apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: example, description: An example. }
argsSchema:
  type: object
  properties:
    text: { default: xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx }
phases:
  - id: report
    type: agent
    agent:
      id: work
      prompt: >-
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
        {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}} {{args.text}}
      outputSchema:
        type: object
        additionalProperties: false
        required: [summary]
        properties:
          summary: { type: string }
