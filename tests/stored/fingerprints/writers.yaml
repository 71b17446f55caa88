apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: {name: writers, description: "Writers with checks, a setup command and a repair, and the calls after them."}
argsSchema: {type: object}
runtime:
  setup: [[touch, ignored]]
phases:
  - id: edit
    type: agent
    agent:
      id: write
      mode: mutating
      ownership: [note.txt]
      prompt: Write the note.
      outputSchema: &text {type: object, additionalProperties: false, required: [text], properties: {text: {type: string}}}
      verification:
        prompt: Verify the change.
        commands: [[test, -f, ignored], [grep, -q, correct, note.txt]]
        repairs: 1
        outputSchema: &verdict {type: object, additionalProperties: false, required: [accepted], properties: {accepted: {type: boolean}}}
  - id: items
    type: pipeline
    items: [{name: a}]
    key: name
    stages:
      - id: create
        mode: mutating
        ownership: ["{{item.name}}.txt"]
        prompt: "Create {{item.name | text}}.txt."
        outputSchema: *text
        verification: {prompt: Verify the change., commands: [[test, -f, "{{item.name}}.txt"]], outputSchema: *verdict}
      - {id: review, prompt: Review the file., outputSchema: *text}
  - id: rounds
    type: loop
    maxIterations: 1
    until: done
    agent:
      id: extend
      mode: mutating
      ownership: [log.txt]
      prompt: Create log.txt.
      outputSchema: {type: object, additionalProperties: false, required: [done], properties: {done: {type: boolean}}}
      verification: {prompt: Verify the change., outputSchema: *verdict}
  - id: after
    type: agent
    agent: {id: read, prompt: Read the files., outputSchema: *text}
  - id: print
    type: command
    command: {id: cat, run: [cat, note.txt, a.txt, log.txt]}
