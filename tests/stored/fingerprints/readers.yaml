apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: {name: readers, description: One read-only call of each kind.}
argsSchema: {type: object}
phases:
  - id: plain
    type: agent
    agent:
      id: no-input
      prompt: Name a topic.
      outputSchema: &text {type: object, additionalProperties: false, required: [text], properties: {text: {type: string}}}
  - id: literal
    type: agent
    agent: {id: with-input, prompt: "Describe {{outputs.plain.text}}.", input: {z: [1, 2.5, null], a: "é"}, outputSchema: *text}
  - id: configured
    type: agent
    agent: {id: online, prompt: Search., model: gpt-5.5, reasoningEffort: low, networkAccess: true, outputSchema: *text}
  - id: branches
    type: parallel
    agents:
      - {id: left, prompt: Argue for it., outputSchema: *text}
      - {id: right, prompt: Argue against it., outputSchema: *text}
  - id: items
    type: pipeline
    items: [{name: a}, {name: b/c}]
    key: name
    stages:
      - {id: draft, prompt: "Draft {{item.name | text}}.", outputSchema: *text}
      - {id: count, run: [echo, "{{item.name}}", "{{input.text}}"]}
      - {id: review, prompt: Review the output., outputSchema: *text}
  - id: rounds
    type: loop
    maxIterations: 3
    until: done
    agent:
      id: refine
      prompt: "Refine in round {{iteration}}."
      outputSchema: {type: object, additionalProperties: false, required: [done], properties: {done: {type: boolean}}}
  - id: probe
    type: command
    command: {id: fail, run: ["false"], allowFailure: true}
