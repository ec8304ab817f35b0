#!/usr/bin/env bash
# Installs what `cargo package` makes, outside the checkout, and does the main job from an empty folder.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=.ci/tools.sh
. .ci/tools.sh
need_debian curl curl

project=$PWD
scratch=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$scratch"' EXIT

cargo package --quiet --locked --no-verify --allow-dirty --target-dir "$scratch/packaging"
tar --extract --file "$scratch"/packaging/package/driftline-*.crate --directory "$scratch"
# A debug build shares its dependencies with the tests, which saves minutes.
cargo install --quiet --force --locked --debug --path "$scratch"/driftline-* \
  --root "$TOOLS/installed" --target-dir "$project/target"
rm -rf "$scratch"/driftline-*

mkdir "$scratch/empty"
cd "$scratch/empty"
"$TOOLS/installed/bin/driftline" serve --listen 127.0.0.1:0 >../printed &
server=$!
until grep -q DRIFTLINE_TOKEN ../printed; do kill -0 "$server" && sleep 0.1 || exit; done
eval "$(grep 'export DRIFTLINE_URL' ../printed)"

call() { curl --fail-with-body --silent -H "Authorization: Bearer $DRIFTLINE_TOKEN" "$DRIFTLINE_URL/$1" "${@:2}"; }
recording="$project/tests/histories/vra-immutable-key"
for step in 01 02; do
  call 'api/v1/plans?workspace=zones' --data-binary "@$recording/$step.plan.json" | grep '"verdict":"changes"' >/dev/null
  call 'api/v1/applies?workspace=zones' --data-binary "@$recording/$step.apply.txt" >/dev/null
done
call 'api/v1/plans?workspace=zones&at='"$(date -u +%FT%TZ)" --data-binary "@$recording/03.plan.json" | grep '"verdict":"noise"' >/dev/null
call problems/1 | grep zone_overlapping_migrated >/dev/null
call static/vendor/htmx.min.js >/dev/null
echo "The installed binary does the main job."
