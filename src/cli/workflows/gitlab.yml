# Add `include: [.gitlab/sidelong.yml]` to .gitlab-ci.yml.
sidelong:
  stage: test
  image: rust:1
  rules:
    # A fork's pipeline gets no variables, and must not be given them.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  interruptible: true
  resource_group: sidelong-$CI_MERGE_REQUEST_IID
  variables:
    # sidelong fetches the commits itself, and runs none of their code.
    GIT_STRATEGY: none
  script:
    - cd "$(mktemp -d)"
    - env -u SIDELONG_API_KEY -u SIDELONG_FORGE_TOKEN -u SIDELONG_SIGNING_KEY cargo install --locked --git "$SIDELONG_SOURCE" --tag v@VERSION@ sidelong
    - sidelong pr@FLAGS@
