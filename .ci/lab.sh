#!/usr/bin/env bash
# Brings faults up under a real Terraform, and checks that `driftline fix` mends each.
# Usage: DRIFTLINE_BIN=target/debug/driftline .ci/lab.sh [SCENARIO...]
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=.ci/tools.sh
. .ci/tools.sh

scenarios=("$@")
[ $# -gt 0 ] || scenarios=(
  vra-immutable-key dcnm-escaped-newline aci-competing-owners
  core-uuid-trigger rest-normalised-documents rest-relapse pg-module-role-expiry
)
paths=()
for name in "${scenarios[@]}"; do paths+=("$SHARED/lab/scenarios/$name.py"); done

export LAB_ENV="$TOOLS/lab" PYTHONDONTWRITEBYTECODE=1
python="$TOOLS/lab-python"
if [ ! -e "$python/complete" ]; then
  rm -rf "$LAB_ENV" "$python"
  micromamba create --yes --quiet --prefix "$LAB_ENV" --channel conda-forge \
    opentofu terraform=1.15.5 terraform-provider-{postgresql,restapi,local,null,random,archive}
  python3 -m venv "$python"
  "$python/bin/pip" install --quiet tf==1.2.0
  touch "$python/complete"
fi

# The AWS provider and its mock are large, so they come only with a scenario that needs them.
if grep -q 'moto()' "${paths[@]}" && [ ! -x "$python/bin/moto_server" ]; then
  micromamba install --yes --quiet --prefix "$LAB_ENV" --channel conda-forge terraform-provider-{aws,tls}
  "$python/bin/pip" install --quiet 'moto[server]'
fi

if grep -q 'postgres()' "${paths[@]}"; then
  need_postgres
  servers=(/usr/lib/postgresql/*/bin)
  PATH="${servers[-1]}:$PATH"
fi

PATH="$python/bin:$PATH" python "$SHARED/checks/live_fix.py" "${paths[@]}"
