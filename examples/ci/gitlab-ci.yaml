# Add to .gitlab-ci.yml, and copy the scripts to ci/. Set the CI variable CAPX_RELEASE as install.sh says.
capx-plan:
  # Any image with Git, curl and glibc, and with the kubectl or helm that your repository needs.
  image: $CAPX_CI_IMAGE
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - ci/install.sh "$CAPX_RELEASE" /tmp/capx
    - git fetch --depth=1 origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - PATH=/tmp/capx:$PATH FORMAT=gitlab ci/plan.sh . "$CI_MERGE_REQUEST_DIFF_BASE_SHA" 10 0
  artifacts:
    when: always
    expose_as: capx plan
    paths: [plan.md]
    reports:
      codequality: [capx-check.json, capx-plan.json]
