#!/usr/bin/env bash
# Plans, applies, and reports both with curl alone. The server redacts them, so use HTTPS.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# post ROUTE FILE PARAMETER…: a failure is a warning, so that it never stops a deployment.
post() {
  local route=$1 file=$2 parameter query=()
  shift 2
  for parameter in "workspace=$DRIFTLINE_WORKSPACE" "commit=${COMMIT:-}" "$@"; do
    query+=(--url-query "$parameter")
  done
  # The token comes on standard input, where other users' `ps` does not show it.
  curl --fail-with-body --silent --show-error --retry 3 --max-time 120 --header @- "${query[@]}" \
    --data-binary "@$file" "$DRIFTLINE_URL/api/v1/$route" <<<"Authorization: Bearer $DRIFTLINE_TOKEN" ||
    echo "warning: Driftline was not told" >&2
  echo
}

terraform plan -input=false -out="$work/tfplan"
terraform show -json "$work/tfplan" >"$work/plan.json"
post plans "$work/plan.json" mode=normal

status=ok
terraform apply -input=false "$work/tfplan" 2>&1 | tee "$work/apply.log" || status=failed
post applies "$work/apply.log" "status=$status" "plan_sha256=$(sha256sum <"$work/plan.json")"
[ "$status" = ok ]
