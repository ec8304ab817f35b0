#!/usr/bin/env bash
# Plans every unit below the current directory. Each goes to the workspace that is named after its
# path from the repository's root. Arguments go to driftline: --gate=new, --comment.
set -euo pipefail

# The plans hold secrets.
plans=$(mktemp -d)
trap 'rm -rf "$plans"' EXIT

# A unit that fails writes no JSON. Through exec, it is reported from what it printed.
driftline exec "$@" -- terragrunt run --all --json-out-dir "$plans" -- plan -input=false
