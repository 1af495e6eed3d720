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
            - cd "$(mktemp -d)"
            - |
              @INSTALL@ "$PWD"
            - bin/sidelong pr@FLAGS@
