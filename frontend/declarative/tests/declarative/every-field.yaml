apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: everything, description: Uses every field., namespace: tests }
argsSchema: &any { type: object }
runtime:
  profile: large
  concurrency: 8
  maxAgents: 90
  maxTokens: 5000000000
  schedule: dataflow
  setup: [[make, tools], { run: [npm, ci], networkAccess: true, env: [NPM_TOKEN] }]
  model: shared
  reasoningEffort: low
  networkAccess: true
  timeout: 1h 30m
  idleTimeout: 90s
  retries: 1
phases:
  - id: one
    type: agent
    agent: { id: plain, prompt: Look., outputSchema: *any, input: { depth: "{{not a template}}" } }
  - id: both
    type: parallel
    onError: continue
    after: [one]
    when: outputs.one.go
    agents:
      - id: writer
        prompt: Write.
        outputSchema: *any
        model: own
        reasoningEffort: xhigh
        networkAccess: true
        timeout: 5m
        idleTimeout: 1m
        retries: 0
        mode: mutating
        workspaceKey: shared-unit
        ownership: ["{{args.directory}}/*.{js,{ts,tsx}}"]
        verification: { prompt: Check., outputSchema: *any, commands: [[make, test]], repairs: 2 }
  - id: each
    type: pipeline
    items: { select: outputs.one.files }
    key: name
    concurrency: 2
    when: { select: args.mode, equals: full }
    stages:
      - { id: read, prompt: "Read {{item}}.", outputSchema: *any, reads: ["{{item.name}}/**"] }
      - id: chmod
        run: [chmod, 0755, 1.10, "", "{{item.name}}"]
        allowFailure: true
        timeout: 10s
        when: { select: input.kind, notEquals: null }
  - id: again
    type: loop
    maxIterations: 3
    until: done
    agent: { id: round, prompt: Improve., outputSchema: *any, input: [1] }
  - { id: test, type: command, command: { id: suite, run: [make] } }
  - id: bundle
    type: command
    command: { id: pack, run: [make], mode: build, networkAccess: false, env: [CI], stdin: "{{outputs.one}}", reads: [] }
  - id: tidy
    type: command
    command:
      id: format
      run: [make, format]
      mode: mutating
      ownership: ["src/**"]
      verification: { prompt: Check., outputSchema: *any, commands: [{ run: [make, test], env: [CI] }] }
  - { id: gate, type: approval, message: "Ship {{outputs.again}}?" }
result: outputs.again
