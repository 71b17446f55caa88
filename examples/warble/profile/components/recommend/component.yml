id: recommend
verb: recommend
type: analytical
realization_kind: skill
binding_mode: runtime_selected
trigger: { kind: one_shot }
llm_steps:
  - name: pick_shelf
    tier: cheap
    prompt: List the shelves, and name the one that suits the customer best.
    produces: shelf
  - name: choose
    tier: strong
    prompt: Look through `shelf` and choose one book that is in stock. Give its title, its author and a reason.
    consumes: [shelf]
    produces: book
  - name: choose_again
    tier: strong
    prompt: The first choice went wrong. Try another shelf, and choose one book that is in stock.
    consumes: [shelf, book]
    produces: second_book
    conditional: true
    when: { guard: on_failure, target: choose }
guardrails:
  - { name: read_only_execution, locked: true }
required_capabilities: [semantic_introspection, "llm:per_step_tier", "llm:cheap", "llm:strong"]
effect:
  render_blocks: []
  outcome: { kind: none }
