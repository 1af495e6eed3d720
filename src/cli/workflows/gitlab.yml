# Add `include: [.gitlab/sidelong.yml]` to .gitlab-ci.yml.
sidelong:
  # A job in .post joins a pipeline that your own jobs make, and makes none by itself. A pipeline
  # with only this job would be the one that "Pipelines must succeed" checks, instead of your tests.
  stage: .post
  needs: []
  image: rust:1
  inherit:
    default: [tags]
  rules:
    # A fork's pipeline gets no variables, and must not be given them.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
  interruptible: true
  resource_group: sidelong-$CI_COMMIT_REF_SLUG
  variables:
    # sidelong fetches the commits itself, and runs none of their code.
    GIT_STRATEGY: none
  script:
    - |
      case ",$CI_MERGE_REQUEST_PROJECT_PATH!,$CI_OPEN_MERGE_REQUESTS" in
        *",$CI_PROJECT_PATH!"*) cd "$(mktemp -d)" ;;
        *) echo "A merge request from a fork is not reviewed." && exit 0 ;;
      esac
    - |
      @INSTALL@ "$PWD"
    - bin/sidelong pr@FLAGS@
