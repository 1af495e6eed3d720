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
      # The job's token reaches only the repositories that it checks out. The steps run elsewhere:
      # sidelong fetches the commits itself, and runs none of their code.
      - checkout: self
        fetchDepth: 1
        fetchTags: false
      - bash: |
          @INSTALL@ "$PWD/sidelong"
        displayName: Install sidelong
        workingDirectory: $(Agent.TempDirectory)
      - bash: sidelong/bin/sidelong pr@FLAGS@
        workingDirectory: $(Agent.TempDirectory)
        env:
          SIDELONG_FORGE_TOKEN: $(System.AccessToken)
          SIDELONG_API_KEY: $(SIDELONG_API_KEY)
