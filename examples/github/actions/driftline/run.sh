#!/usr/bin/env bash
set -euo pipefail

flags=()
case "$GATE" in
  none) ;;
  hazards | changes) flags+=(--gate) ;;
  *) echo "The input gate is none, hazards or changes." >&2 && exit 1 ;;
esac
[ "$COMMENT" = true ] && flags+=(--comment)
[ "$VALUES" = true ] && flags+=(--values)

# With exec, the signals of a cancelled job reach Terraform.
[ "$GATE" = hazards ] || eval "exec driftline exec ${flags[*]} -- $COMMAND"

eval "exec driftline exec ${flags[*]} -- $COMMAND" <&0 &
child=$!
trap 'kill -TERM "$child"; wait "$child"; exit' INT TERM
wait "$child" || { code=$? && [ "$code" = 2 ] || exit "$code"; }
