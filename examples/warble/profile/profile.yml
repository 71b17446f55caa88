profile: bookshop
system_prompt: You work in a small bookshop. Mention only books that its catalogue holds.
context:
  project: ./context/binding.yml
components:
  - use: recommend
  - use: survey
  - use: window
