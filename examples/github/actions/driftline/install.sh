#!/usr/bin/env bash
# Puts driftline on the PATH of the job's later steps, unless it is there.
set -euo pipefail

command -v driftline >/dev/null && exit
: "${URL:?driftline is not on the PATH. Give the input binary-url}" "${SHA256:?give the input binary-sha256}"

folder="$RUNNER_TEMP/driftline"
mkdir -p "$folder"
curl --fail --silent --show-error --location --retry 3 --output "$folder/driftline" "$URL"
echo "$SHA256  $folder/driftline" | sha256sum --check --quiet
chmod +x "$folder/driftline"
echo "$folder" >>"$GITHUB_PATH"
