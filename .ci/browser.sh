#!/usr/bin/env bash
# Checks the scripts' types and style, then walks the pages in Chromium.
# Usage: DRIFTLINE_BIN=target/debug/driftline .ci/browser.sh
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=.ci/tools.sh
. .ci/tools.sh

need_debian chromium chromium
need_debian curl curl
command -v npm >/dev/null || {
  need_conda node nodejs
  PATH="$TOOLS/node/bin:$PATH"
}
CHROMIUM=$(command -v chromium)
export CHROMIUM

cd tests/browser
npm ci --no-audit --no-fund --loglevel=error
npm run --silent lint
npm test --silent
