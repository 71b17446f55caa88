interface:
  display_name: Dynamic Workflows
  short_description: Split work among agents and check the results
  default_prompt: Use $dynamic-workflows to split this task among agents, verify their results and report what was covered.
policy:
  allow_implicit_invocation: true
