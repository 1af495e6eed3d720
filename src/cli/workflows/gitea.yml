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
      - name: Install sidelong
        run: |
          @INSTALL@ "$HOME/sidelong"
        env:
          SIDELONG_RELEASES: ${{ vars.SIDELONG_RELEASES }}
          SIDELONG_SHA256: ${{ vars.SIDELONG_SHA256 }}
          SIDELONG_SOURCE: ${{ vars.SIDELONG_SOURCE }}
      - run: ~/sidelong/bin/sidelong pr --forge gitea@FLAGS@
        env:
          SIDELONG_FORGE_TOKEN: ${{ secrets.SIDELONG_FORGE_TOKEN }}
          SIDELONG_API_KEY: ${{ secrets.SIDELONG_API_KEY }}
          SIDELONG_SIGNING_KEY: ${{ secrets.SIDELONG_SIGNING_KEY }}
