#!/usr/bin/env bash
# The black-box checks in $SHARED, against $DRIFTLINE_BIN. Usage: .ci/checks.sh POSTGRES_SERVER_URL
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=.ci/tools.sh
. .ci/tools.sh

check() { python3 "$SHARED/checks/$1.py" "${@:2}"; }

on_postgres() {
  psql --quiet "$postgres/postgres" --command "CREATE DATABASE check_$1"
  CHECK_DATABASE="$postgres/check_$1" check "$@"
}

postgres=$1
(
  check histories --mode full --mode shuffled --mode old --advice
  check histories --mode monorepo --mode bare --at-least 0.9
  check histories --mode text --at-least 0.8
  check histories --mode full --mode monorepo --mode bare --at-least 0.9 "$SHARED"/realistic/*/
  check histories --mode full --mode monorepo --at-least 0.85 "$SHARED"/realistic-more/*/
) &
histories=$!
# After a failure too, so that nothing is left running.
trap wait EXIT
check folding
check severity
check evidence
check gate
check gate "$SHARED/realistic-more"
check pastes
check reports
check public_plans
check inputs
check redaction
check crashes
on_postgres histories --mode full --advice
on_postgres crashes
wait "$histories"
