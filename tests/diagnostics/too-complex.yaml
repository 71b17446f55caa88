apiVersion: codex.openai.com/v1alpha1
kind: Workflow
metadata: { name: case, description: Aliases of aliases. }
argsSchema: { type: object }
phases:
  - id: review
    type: agent
    agent:
      id: read
      prompt: Review the code.
      outputSchema: { type: object, additionalProperties: false, required: [done], properties: { done: { type: boolean } } }
      input:
        - &a [x, x, x, x, x, x, x, x, x, x]
        - &b [*a, *a, *a, *a, *a, *a, *a, *a, *a, *a]
        - &c [*b, *b, *b, *b, *b, *b, *b, *b, *b, *b]
        - &d [*c, *c, *c, *c, *c, *c, *c, *c, *c, *c]
        - &e [*d, *d, *d, *d, *d, *d, *d, *d, *d, *d]
        - &f [*e, *e, *e, *e, *e, *e, *e, *e, *e, *e]
        - &g [*f, *f, *f, *f, *f, *f, *f, *f, *f, *f]
