- id: sidelong
  name: sidelong
  description: Review the staged changes. Fetches and checks the release's binary on first use.
  entry: scripts/pre-commit-hook review --staged
  language: script
  pass_filenames: false
  always_run: true
  stages: [pre-commit]

- id: sidelong-source
  name: sidelong
  description: Review the staged changes. Builds sidelong on first use.
  entry: sidelong review --staged
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit]

- id: sidelong-system
  name: sidelong
  description: Review the staged changes with the sidelong on PATH.
  entry: sidelong review --staged
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
