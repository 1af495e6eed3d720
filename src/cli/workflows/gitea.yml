name: sidelong

on:
  pull_request:
    types: [opened, reopened, synchronize, edited]
  issue_comment:
    types: [created]

jobs:
  review:
    # A fork gets no secrets, so it is reviewed when a maintainer comments /review.
    if: github.event.pull_request.head.repo.full_name == github.repository || github.event.is_pull
    runs-on: ubuntu-latest
    container: rust:1
    # Nothing is checked out: sidelong fetches the commits, and runs none of their code.
    steps:
      - run: cargo install --locked --git "$SIDELONG_SOURCE" --tag v@VERSION@ sidelong
        env:
          SIDELONG_SOURCE: ${{ vars.SIDELONG_SOURCE }}
      - run: sidelong pr --forge gitea@FLAGS@
        env:
          SIDELONG_FORGE_TOKEN: ${{ secrets.SIDELONG_FORGE_TOKEN }}
          SIDELONG_API_KEY: ${{ secrets.SIDELONG_API_KEY }}
          SIDELONG_SIGNING_KEY: ${{ secrets.SIDELONG_SIGNING_KEY }}
