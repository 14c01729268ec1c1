# Copy to .github/workflows/, and the scripts to ci/. Set the repository variable CAPX_RELEASE as install.sh says.
name: capx plan
"on":
  pull_request:
permissions:
  contents: read
  pull-requests: write
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          # This checks out the merge commit, whose first parent is the target branch.
          fetch-depth: 2
      - run: ci/install.sh "$CAPX_RELEASE" "$RUNNER_TEMP/capx" && echo "$RUNNER_TEMP/capx" >> "$GITHUB_PATH"
        env:
          CAPX_RELEASE: ${{ vars.CAPX_RELEASE }}
      - run: FORMAT=github ci/plan.sh . HEAD~1 10 0
      - if: ${{ !cancelled() && hashFiles('plan.md') != '' }}
        run: gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
