# Bitbucket runs no pipeline for a pull request from a fork.
pipelines:
  pull-requests:
    '**':
      - step:
          name: sidelong
          image: rust:1
          # sidelong fetches the commits itself, and runs none of their code.
          clone:
            enabled: false
          script:
            - env -u SIDELONG_API_KEY -u SIDELONG_FORGE_TOKEN -u SIDELONG_SIGNING_KEY cargo install --locked --git "$SIDELONG_SOURCE" --tag v@VERSION@ sidelong
            - sidelong pr@FLAGS@
