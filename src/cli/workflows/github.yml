name: sidelong

on:
  pull_request:
    types: [opened, reopened, synchronize, edited]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]

permissions: {}

jobs:
  review:
    # A fork gets no secrets, so it is reviewed when a maintainer comments /review.
    if: >-
      (github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository)
      || ((github.event.issue.pull_request || github.event.pull_request.head.repo.full_name == github.repository)
      && contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency:
      group: sidelong-${{ github.event.pull_request.number || github.event.issue.number }}
      cancel-in-progress: ${{ github.event_name == 'pull_request' }}
    permissions:
      contents: read
      pull-requests: write
      statuses: write
    # Nothing is checked out: sidelong fetches the commits, and runs none of their code.
    steps:
      - id: cache
        uses: actions/cache/restore@5a3ec84eff668545956fd18022155c47e93e2684 # v4.2.3
        with:
          path: ~/sidelong
          key: sidelong-@VERSION@-${{ runner.os }}-${{ runner.arch }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --root ~/sidelong --git "$SIDELONG_SOURCE" --tag v@VERSION@ sidelong
        env:
          SIDELONG_SOURCE: ${{ vars.SIDELONG_SOURCE }}
      # Saved now, since a review that fails the job would skip a later save.
      - if: steps.cache.outputs.cache-hit != 'true'
        uses: actions/cache/save@5a3ec84eff668545956fd18022155c47e93e2684 # v4.2.3
        with:
          path: ~/sidelong
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - run: ~/sidelong/bin/sidelong pr@FLAGS@
        env:
          SIDELONG_FORGE_TOKEN: ${{ github.token }}
          SIDELONG_API_KEY: ${{ secrets.SIDELONG_API_KEY }}
          SIDELONG_SIGNING_KEY: ${{ secrets.SIDELONG_SIGNING_KEY }}
