apiVersion: codex.openai.com/v1alpha1
kind: Workflow
