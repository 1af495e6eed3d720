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
  # An event hides that its author is in the organisation, unless they have made that public.
  commenter:
    if: >-
      (github.event.issue.pull_request || github.event.pull_request.head.repo.full_name == github.repository)
      && github.event.comment.user.type == 'User'
      && !contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association)
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: read
    outputs:
      permission: ${{ steps.ask.outputs.permission }}
    steps:
      - id: ask
        run: |
          permission="$(curl -fsS --retry 3 -H "Authorization: Bearer $TOKEN" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/collaborators/$LOGIN/permission" | jq -r .permission)" || true
          echo "permission=$permission" >>"$GITHUB_OUTPUT"
        env:
          LOGIN: ${{ github.event.comment.user.login }}
          TOKEN: ${{ github.token }}

  review:
    needs: commenter
    # Forks and Dependabot get no secrets, so they are reviewed when a maintainer comments /review.
    if: >-
      !cancelled() && github.actor != 'dependabot[bot]'
      && (github.event.issue.pull_request || github.event.pull_request.head.repo.full_name == github.repository)
      && (github.event_name == 'pull_request'
      || contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association)
      || contains(fromJSON('["admin", "write"]'), needs.commenter.outputs.permission))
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
      # Only a build from source is slow enough to keep.
      - id: cache
        if: vars.SIDELONG_SOURCE && !vars.SIDELONG_RELEASES
        uses: actions/cache/restore@5a3ec84eff668545956fd18022155c47e93e2684 # v4.2.3
        with:
          path: ~/sidelong
          key: sidelong-@VERSION@-${{ runner.os }}-${{ runner.arch }}
      - name: Install sidelong
        if: steps.cache.outputs.cache-hit != 'true'
        run: |
          @INSTALL@ "$HOME/sidelong"
        env:
          SIDELONG_RELEASES: ${{ vars.SIDELONG_RELEASES }}
          SIDELONG_SHA256: ${{ vars.SIDELONG_SHA256 }}
          SIDELONG_SOURCE: ${{ vars.SIDELONG_SOURCE }}
      # Saved now, since a review that fails the job would skip a later save.
      - if: steps.cache.outcome == 'success' && steps.cache.outputs.cache-hit != 'true'
        uses: actions/cache/save@5a3ec84eff668545956fd18022155c47e93e2684 # v4.2.3
        with:
          path: ~/sidelong
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - run: ~/sidelong/bin/sidelong pr@FLAGS@
        env:
          SIDELONG_FORGE_TOKEN: ${{ github.token }}
          SIDELONG_API_KEY: ${{ secrets.SIDELONG_API_KEY }}
          SIDELONG_SIGNING_KEY: ${{ secrets.SIDELONG_SIGNING_KEY }}
