# Keeps one pull request for each problem. The runner's image needs git, terraform and driftline.
# FORGE_TOKEN is a user's token with the scopes write:repository, write:issue and read:user, so
# that the pull requests start their checks.
name: Fix
on:
  schedule:
    - cron: "47 5 * * 1"
  workflow_dispatch:

jobs:
  fix:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # It needs the credentials to plan every workspace. Exit code 2 means that a finding has to be fixed by hand.
      - run: driftline fix --all --open-pr || [ $? = 2 ]
        env:
          DRIFTLINE_URL: ${{ vars.DRIFTLINE_URL }}
          DRIFTLINE_TOKEN: ${{ secrets.DRIFTLINE_TOKEN }}
          DRIFTLINE_FORGE_TOKEN: ${{ secrets.FORGE_TOKEN }}
