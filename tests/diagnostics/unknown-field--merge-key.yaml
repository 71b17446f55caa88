apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: A YAML 1.1 merge key. }
argsSchema: { type: object }
phases:
  - id: review
    type: parallel
    agents:
      - &first
        id: one
        prompt: Review the code.
        outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
      - <<: *first
        id: two
