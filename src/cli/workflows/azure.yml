# Add this pipeline to the base branch's build validation policy, and let the build service
# "Contribute to pull requests".
trigger: none

jobs:
  - job: sidelong
    # A fork gets no secrets.
    condition: and(eq(variables['Build.Reason'], 'PullRequest'), ne(variables['System.PullRequest.IsFork'], 'True'))
    pool:
      vmImage: ubuntu-latest
    steps:
      # sidelong fetches the commits itself, and runs none of their code.
      - checkout: none
      - script: cargo install --locked --git "$SIDELONG_SOURCE" --tag v@VERSION@ sidelong
      - script: sidelong pr@FLAGS@
        env:
          SIDELONG_FORGE_TOKEN: $(System.AccessToken)
          SIDELONG_API_KEY: $(SIDELONG_API_KEY)
