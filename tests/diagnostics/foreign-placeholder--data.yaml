apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Placeholders where there is no template. }
argsSchema: { type: object }
phases:
  - id: scan
    type: agent
    agent:
      id: read
      prompt: "{% if args.deep %}Look closely.{% endif %}"
      model: "{{args.model}}"
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review these.
      input: { scan: { select: outputs.scan } }
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
  - id: each
    type: pipeline
    items: ["{{outputs.review}}"]
    stages:
      - { id: show, run: [echo, "{{item}}"] }
