id: survey
verb: survey
type: analytical
realization_kind: skill
binding_mode: pinned
context_precondition:
  - { predicate: has_groupable_dimension }
trigger: { kind: one_shot }
llm_steps:
  - name: take_stock
    tier: cheap
    prompt: Go through the shelves that the request is about, and report the books that are sold out.
    produces: sold_out
guardrails:
  - { name: read_only_execution, locked: true }
required_capabilities: [semantic_introspection, "llm:cheap"]
effect:
  render_blocks: []
  outcome: { kind: none }
