name: sidelong
description: Review a pull request and comment on it
branding:
  icon: eye
  color: purple

inputs:
  api-key:
    description: The provider's key, from a secret.
  token:
    description: Needs write access to pull requests and statuses, and read access to contents.
    default: ${{ github.token }}
  signing-key:
    description: Signs the state that sidelong keeps in its comments. From a secret.
  provider:
    description: Such as anthropic, openai, gemini or openai-compatible. With none, only the checks run.
  model:
    description: The model that reviews. Each provider has a default.
  base-url:
    description: The provider's address.
  pull-request:
    description: A number or an address. By default, the one that started the workflow.
  lenses:
    description: Lenses to run, separated by commas.
  guidelines:
    description: A built-in review style, or a file.
  criteria:
    description: What else to look for.
  min-severity:
    description: Leave out findings below this.
  fail-on:
    description: Fail on an open finding this bad. One of critical, high (the default), medium, low and never.
  fail-above:
    description: Fail on a score above this, from 0 to 10.
  on-error:
    description: What an incomplete review does to the step, fail (the default) or warn.
  trust-base:
    description: Let the base commit's settings choose the provider and raise budgets.
    default: "false"
  dry-run:
    description: Review, but post nothing.
    default: "false"
  releases:
    description: The address above vVERSION/SHA256SUMS. By default, the releases of this action's repository.
  sha256:
    description: The checksum that the release's SHA256SUMS must have.
  build-from-source:
    description: Compile this action's source instead of fetching its version's binary.
    default: "false"

outputs:
  verdict:
    description: approve, comment or request-changes.
    value: ${{ steps.review.outputs.verdict }}
  rationale:
    description: One line on why.
    value: ${{ steps.review.outputs.rationale }}
  score:
    description: From 0, for no open finding, to 10, for a critical one.
    value: ${{ steps.review.outputs.score }}
  markdown:
    description: The path of the report in Markdown.
    value: ${{ steps.review.outputs.markdown }}
  json:
    description: The path of the report in JSON.
    value: ${{ steps.review.outputs.json }}
  sarif:
    description: The path of the report in SARIF.
    value: ${{ steps.review.outputs.sarif }}

runs:
  using: composite
  steps:
    - if: inputs.build-from-source != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        sh scripts/install "$RUNNER_TEMP/sidelong-action" "${ACTION_REPOSITORY:+$GITHUB_SERVER_URL/$ACTION_REPOSITORY}" ||
          { echo "::error::sidelong was not fetched. Set the input releases, or build-from-source: true."; exit 1; }
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        SIDELONG_RELEASES: ${{ inputs.releases || env.SIDELONG_RELEASES }}
        SIDELONG_SHA256: ${{ inputs.sha256 || env.SIDELONG_SHA256 }}
    # The action's ref may be a branch, so the cache goes by the source itself.
    - id: source
      if: inputs.build-from-source == 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        digest="$(find Cargo.toml Cargo.lock src prompts editors/nvim eval/*.toml -type f | LC_ALL=C sort |
          git hash-object --stdin-paths | git hash-object --stdin)"
        echo "key=sidelong-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$digest" >>"$GITHUB_OUTPUT"
    - id: cache
      if: inputs.build-from-source == 'true'
      uses: actions/cache/restore@5a3ec84eff668545956fd18022155c47e93e2684 # v4.2.3
      with:
        path: ${{ runner.temp }}/sidelong-action
        key: ${{ steps.source.outputs.key }}
    # Not in the workspace, where the pull request could have settings of its own for Cargo.
    - if: inputs.build-from-source == 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: cargo install --locked --path . --root "$RUNNER_TEMP/sidelong-action"
    # Saved now, since a review that fails the job would skip a later save.
    - if: inputs.build-from-source == 'true' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@5a3ec84eff668545956fd18022155c47e93e2684 # v4.2.3
      with:
        path: ${{ runner.temp }}/sidelong-action
        key: ${{ steps.source.outputs.key }}
    - id: review
      shell: bash
      run: |
        words=(pr)
        option() { [ -z "$2" ] || words+=("--$1=$2"); }
        option provider "$INPUT_PROVIDER"
        option model "$INPUT_MODEL"
        option base-url "$INPUT_BASE_URL"
        option lens "$INPUT_LENSES"
        option guidelines "$INPUT_GUIDELINES"
        option criteria "$INPUT_CRITERIA"
        option min-severity "$INPUT_MIN_SEVERITY"
        option fail-on "$INPUT_FAIL_ON"
        option fail-above "$INPUT_FAIL_ABOVE"
        option on-error "$INPUT_ON_ERROR"
        [ "$INPUT_TRUST_BASE" != true ] || words+=(--trust-base)
        [ "$INPUT_DRY_RUN" != true ] || words+=(--dry-run)
        [ -z "$INPUT_PULL_REQUEST" ] || words+=(-- "$INPUT_PULL_REQUEST")
        exec "$RUNNER_TEMP/sidelong-action/bin/sidelong" "${words[@]}"
      env:
        SIDELONG_FORGE_TOKEN: ${{ inputs.token }}
        SIDELONG_API_KEY: ${{ inputs.api-key || env.SIDELONG_API_KEY }}
        SIDELONG_SIGNING_KEY: ${{ inputs.signing-key || env.SIDELONG_SIGNING_KEY }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_BASE_URL: ${{ inputs.base-url }}
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
        INPUT_LENSES: ${{ inputs.lenses }}
        INPUT_GUIDELINES: ${{ inputs.guidelines }}
        INPUT_CRITERIA: ${{ inputs.criteria }}
        INPUT_MIN_SEVERITY: ${{ inputs.min-severity }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FAIL_ABOVE: ${{ inputs.fail-above }}
        INPUT_ON_ERROR: ${{ inputs.on-error }}
        INPUT_TRUST_BASE: ${{ inputs.trust-base }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
