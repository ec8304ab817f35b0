# Green on known noise, red on real change. With `gate-mode: new`, red only on what is new since last night.
name: Drift
on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        root: [prod/network, prod/database]
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          # The wrapper changes exit codes, and copies all output into the step's outputs.
          terraform_wrapper: false
      - run: terraform init -input=false
        working-directory: ${{ matrix.root }}
      - uses: ./.github/actions/driftline
        with:
          command: terraform plan -input=false -lock=false -out=tfplan
          gate: changes
          working-directory: ${{ matrix.root }}
          workspace: ${{ matrix.root }}
          server: ${{ vars.DRIFTLINE_URL }}
          token: ${{ secrets.DRIFTLINE_TOKEN }}
          binary-url: ${{ vars.DRIFTLINE_BINARY_URL }}
          binary-sha256: ${{ vars.DRIFTLINE_BINARY_SHA256 }}
