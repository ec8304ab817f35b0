#!/usr/bin/env bash
# A scratch Postgres in $POSTGRES_FOLDER, on 127.0.0.1:$POSTGRES_PORT: `start`, `crash` or `stop`.
set -euo pipefail

bin=$(find /usr/lib/postgresql -maxdepth 2 -name bin | sort -V | tail -n 1)
cd "$POSTGRES_FOLDER"
# Postgres refuses to run as root.
as_owner=()
if [ "$(id -u)" = 0 ]; then
  chown postgres .
  as_owner=(runuser -u postgres --)
fi

# `crash` ends Postgres and not the machine, so it loses nothing without fsync.
case "$1" in
  start)
    [ -d data ] || "${as_owner[@]}" "$bin/initdb" --auth trust --username postgres data >/dev/null
    "${as_owner[@]}" "$bin/pg_ctl" start --silent --pgdata data --log log \
      --options "-p $POSTGRES_PORT -k '' -c listen_addresses=127.0.0.1 -c max_connections=300 -c fsync=off"
    ;;
  crash) "${as_owner[@]}" "$bin/pg_ctl" stop --silent --pgdata data --mode immediate ;;
  stop) "${as_owner[@]}" "$bin/pg_ctl" stop --silent --pgdata data --mode fast ;;
esac
