#!/usr/bin/env bash
# Runs a cluster on this machine until Ctrl-C, and then deletes it: HAProxy, two gateways, and a
# PostgreSQL primary with a synchronous standby.
# Usage: start.sh [PROXY_PORT GATEWAY_1_PORT GATEWAY_2_PORT PRIMARY_PORT STANDBY_PORT]
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
deltagate=$(realpath "${DELTAGATE_BUILD:-$here/../../build}/deltagate")
programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
export PROXY_PORT=${1:-8000} GATEWAY_1_PORT=${2:-8001} GATEWAY_2_PORT=${3:-8002}
url=http://127.0.0.1:$PROXY_PORT
primary_port=${4:-8003}
standby_port=${5:-8004}

folder=$(mktemp -d /var/tmp/deltagate-cluster-XXXXXX)
cd "$folder"
export PGPASSFILE=$folder/passwords
hosts=127.0.0.1:$primary_port,127.0.0.1:$standby_port
export DELTAGATE_STORE=postgresql://gateway@$hosts/deltagate

# PostgreSQL refuses to run as root.
as_owner=()
((EUID != 0)) || as_owner=(setpriv --reuid postgres --regid postgres --clear-groups)

stop() {
  # shellcheck disable=SC2046
  kill -INT $(jobs -p) 2>/dev/null || true
  wait
  rm -rf "$folder"
}
trap stop EXIT
trap 'exit 0' INT TERM

# launch NAME COMMAND...: runs it in the background, with NAME.log and NAME.pid.
launch() {
  env --default-signal=INT "${@:2}" >"$1.log" 2>&1 &
  echo $! >"$1.pid"
}

# await NAME COMMAND...: waits until the command succeeds, or shows why NAME did not start.
await() {
  local deadline=$((SECONDS + 60))
  until "${@:2}" >/dev/null 2>&1; do
    if ! kill -0 "$(<"$1.pid")" 2>/dev/null || ((SECONDS > deadline)); then
      echo "$1 did not start. Five other ports can be given as arguments. Its log:" >&2
      cat "$1.log" >&2
      exit 1
    fi
    sleep 0.1
  done
}

# sql PORT STATEMENT
sql() { "$programs/psql" -XAtqw -h 127.0.0.1 -p "$1" -U postgres -c "$2"; }

# start_server NAME PORT [OPTION...]
start_server() {
  launch "$1" "${as_owner[@]}" "$programs/postgres" -D "$1" -h 127.0.0.1 -k '' -p "${@:2}"
  await "$1" sql "$2" 'SELECT 1'
}

standby_is_synchronous() {
  [[ $(sql "$primary_port" 'SELECT sync_state FROM pg_stat_replication') == sync ]]
}

start_postgresql() {
  local password
  password=$(head -c 18 /dev/urandom | base64)
  (umask 077 && echo "$password" >password && echo "*:*:*:*:$password" >passwords)
  ((EUID != 0)) || chown -R postgres "$folder"
  "${as_owner[@]}" "$programs/initdb" -D primary -U postgres --pwfile password -A scram-sha-256 \
    -E UTF8 --locale C.UTF-8 --data-checksums --no-sync >/dev/null
  # On the command line, so that the standby does not inherit it, and takes writes once promoted.
  start_server primary "$primary_port" --synchronous_standby_names='*'
  "${as_owner[@]}" "$programs/pg_basebackup" -D standby -h 127.0.0.1 -p "$primary_port" \
    -U postgres --write-recovery-conf --create-slot --slot standby --checkpoint fast --no-sync
  start_server standby "$standby_port"
  await standby standby_is_synchronous
  sql "$primary_port" "CREATE ROLE gateway LOGIN PASSWORD '$password'"
  sql "$primary_port" 'CREATE DATABASE deltagate OWNER gateway'
}

start_gateways() {
  "$deltagate" activate "$here/../sales.toml" >/dev/null
  launch gateway-1 "$deltagate" serve --listen "127.0.0.1:$GATEWAY_1_PORT"
  launch gateway-2 "$deltagate" serve --listen "127.0.0.1:$GATEWAY_2_PORT"
  await gateway-1 grep '^listening on' gateway-1.log
  await gateway-2 grep '^listening on' gateway-2.log
  launch haproxy /usr/sbin/haproxy -db -f "$here/haproxy.cfg"
  await haproxy curl --fail --noproxy '*' --max-time 5 "$url/healthz"
}

start_postgresql
start_gateways
cat <<TEXT
The cluster is ready in $folder
HAProxy listens on $url, and SALES is active. In another shell:

  export PGPASSFILE=$PGPASSFILE
  export DELTAGATE_STORE=$DELTAGATE_STORE
  $deltagate sample SALES |
    curl -sS -H 'Content-Type: text/xml' --data-binary @- $url/sap/bc/soap/rfc
  $deltagate status

Kill a gateway, stop the primary dead and promote the standby. Then post again:

  kill -KILL $(<gateway-1.pid)
  kill -QUIT $(<primary.pid)
  psql -h 127.0.0.1 -p $standby_port -U postgres -c 'SELECT pg_promote()'

Ctrl-C ends it all.
TEXT
wait
