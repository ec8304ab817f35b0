#!/usr/bin/env bash
# Records this version's storage format, once, when it is released.
# Usage, from the project's root: DRIFTLINE_BIN=… tests/released/record.sh FORMAT EMPTY_POSTGRES_URL
set -euo pipefail

out="tests/released/$1"
mkdir "$out"
scratch=$(mktemp -d)
export DRIFTLINE_ADMIN_TOKEN=an-administrators-token-for-tests DRIFTLINE_SECRET_KEY=a-secret-key-for-tests
export DRIFTLINE_DATABASE="sqlite://$scratch/driftline.db"
"$DRIFTLINE_BIN" serve --listen 127.0.0.1:0 >"$scratch/printed" &
server=$!
trap 'kill "$server"; rm -rf "$scratch"' EXIT
until url=$(grep -o 'http://.*' "$scratch/printed"); do sleep 0.1; done

api() { curl --fail-with-body --silent -H "Authorization: Bearer $DRIFTLINE_ADMIN_TOKEN" "$url/api/v1/$1" "${@:2}"; }

replay() {
  jq -r '.steps[] | [.workspace, .commit, .plan, .apply.log // ""] | @tsv' "tests/histories/$2/history.json" |
    while read -r workspace commit plan log; do
      [ "$workspace" != main ] || workspace=$1
      day=$((${day:-0} + 1))
      run=$(api "plans?workspace=prod/$workspace&commit=$commit&at=2026-01-0$day&provider=acme/example@1.$day.0" \
        --data-binary "@tests/histories/$2/$plan" | jq .id)
      [ -z "$log" ] || api "applies?workspace=prod/$workspace&run=$run" --data-binary "@tests/histories/$2/$log"
    done
}

{
  replay zones vra-immutable-key
  replay switches dcnm-escaped-newline
  replay network nutanix-phantom-destroy
  replay secrets aws-secrets
  replay both rest-two-workspaces
  api teams -d '{"name": "Platform", "prefixes": ["prod"]}'
  api tokens -d '{"name": "ci", "prefix": "prod"}'
  api channels -d '{"name": "alerts", "kind": "slack", "url": "https://chat.example.com/hook", "team": "Platform"}'
  api channels/1 -X PATCH -d '{"enabled": false}'
  link=$(api people -d '{"email": "member@example.com", "role": "member"}' | jq -r .link)
  curl --fail --silent "$link" --data-urlencode 'password=a password for tests'
  api reviews -d '{}'
  api problems/1 -X PATCH -d '{"status": "accepted", "reason": "Known", "assignee": "Platform", "note": "Reported"}'
  api problems/2 -X PATCH -d '{"status": "snoozed", "until": "2999-01-01"}'
  api reviews/1/finish -d ''
} >/dev/null

paths=(workspaces runs findings problems drift reviews teams people tokens channels)
for id in $(api runs | jq '.items[].id'); do paths+=("runs/$id/plan" "runs/$id/applies"); done
for id in $(api problems | jq '.items[].id'); do paths+=("problems/$id" "problems/$id/activity"); done
for path in "${paths[@]}"; do printf '"%s":%s\n' "$path" "$(api "$path")"; done |
  paste -sd, | sed "s|$url||g; s/.*/{&}/" | zstd -19 -q -o "$out/answers.json.zst"

"$DRIFTLINE_BIN" backup "$scratch/backup.db"
zstd -19 -q <"$scratch/backup.db" -o "$out/sqlite.db.zst"
"$DRIFTLINE_BIN" restore "$scratch/backup.db" --database "$2"
pg_dump --no-owner --no-privileges --inserts "$2" | grep -v '^[\]' | zstd -19 -q -o "$out/postgres.sql.zst"
