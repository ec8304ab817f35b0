# Keeps one pull request for each problem. The repository's settings must allow
# GitHub Actions to create pull requests, and their checks wait for approval.
name: Fix
on:
  schedule:
    - cron: "47 5 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: driftline-fix

jobs:
  fix:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - run: .github/actions/driftline/install.sh
        env:
          URL: ${{ vars.DRIFTLINE_BINARY_URL }}
          SHA256: ${{ vars.DRIFTLINE_BINARY_SHA256 }}
      # It needs the credentials to plan every workspace. Exit code 2 means that a finding has to be fixed by hand.
      - run: driftline fix --all --open-pr || [ $? = 2 ]
        env:
          DRIFTLINE_URL: ${{ vars.DRIFTLINE_URL }}
          DRIFTLINE_TOKEN: ${{ secrets.DRIFTLINE_TOKEN }}
          DRIFTLINE_FORGE_TOKEN: ${{ github.token }}
