apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Commands that count on a shell or trust one. }
argsSchema: { type: object }
phases:
  - id: each
    type: pipeline
    items: [a]
    stages:
      - { id: test, run: [CI=1, npm, test] }
      - { id: home, run: [ls, $HOME] }
      - { id: count, run: [bash, -ec, "wc {{item}}"] }
      - { id: safe, run: [sh, -c, '{{args.tool}} "$1" $HOME', sh, "{{item}}"] }
