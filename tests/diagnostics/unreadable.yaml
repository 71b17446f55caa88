# flags: --format json
kind: Workflow
# Saved as Latin-1: café
