- id: sidelong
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
