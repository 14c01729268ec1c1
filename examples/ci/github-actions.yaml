# Copy to .github/workflows/, and plan.sh to ci/. Set the repository variable CAPX_REPOSITORY to capx's Git URL.
name: capx plan
"on":
  pull_request:
    paths: [clusters/**]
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
      - run: cargo install --locked --git "$CAPX_REPOSITORY" kubectl-capx
        env:
          CAPX_REPOSITORY: ${{ vars.CAPX_REPOSITORY }}
      - run: ci/plan.sh clusters HEAD~1 10 0
      - if: ${{ !cancelled() && hashFiles('plan.md') != '' }}
        run: gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
