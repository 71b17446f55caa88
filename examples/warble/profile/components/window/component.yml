id: window
verb: window
type: analytical
realization_kind: skill
binding_mode: runtime_selected
trigger: { kind: one_shot }
llm_steps:
  - name: arrange
    tier: strong
    prompt: Plan a window display on the requested theme. Ask `recommend` for two books, and make a card for each.
    produces: display
    component_calls:
      - { alias: recommend, component: recommend }
guardrails:
  - { name: read_only_execution, locked: true }
required_capabilities: [render_contract, "llm:strong"]
effect:
  render_blocks:
    - type: card
      fields: { title: string, author: string, blurb: "string?" }
  outcome: { kind: none }
