#!/usr/bin/env bash
# Shows the main job on a scratch store. `./dev demo` builds the program and runs this.
set -euo pipefail
cd "$(dirname "$0")/.."

program=${DELTAGATE_BUILD:-build}/deltagate
scratch=$(mktemp -d)
export DELTAGATE_STORE=$scratch/demo.db

step() { printf '\n== %s\n' "$*"; }

deltagate() {
  echo "\$ deltagate $*"
  "$program" "$@" 2>&1
}

# Prints just the receipt, or the fault's text, of each reply.
send() {
  echo "\$ samples/replay.sh $url $*"
  { samples/replay.sh "$url" "$@" 2>/dev/null || true; } |
    sed -n -e 's/.*\.Response \([^>]*\)>.*/\1/p' \
      -e '/<faultstring>/,/<\/faultstring>/{s/.*<faultstring>//; s/<\/faultstring>.*//; p}'
}

step "Activate an AIM and an ABR DataSource, and subscribe"
deltagate activate samples/customers.toml samples/sales.toml
deltagate subscribe SALES warehouse

step "Start a gateway"
coproc gateway { exec "$program" serve --listen 127.0.0.1:0 --log-level error; }
gateway_id=$!
trap 'kill "$gateway_id"; wait "$gateway_id"; rm -r "$scratch"' EXIT
read -r _ _ url <&"${gateway[0]}"
echo "listening on $url"

step "Push records over SOAP"
send samples/requests/*.xml

step "One bad record refuses the whole message"
send samples/refused.xml

step "A message that is sent again gets its first receipt, and is not posted twice"
send samples/requests/2-sales.xml

step "Read the delta queues"
deltagate peek CUSTOMERS
deltagate pull SALES warehouse
deltagate status

step "Go on with your own data"
cat <<'NEXT'
build/deltagate infer orders.csv --name ORDERS > orders.toml   # or edit samples/sales.toml
build/deltagate activate orders.toml                           # creates ./deltagate.db
build/deltagate push ORDERS orders.csv
build/deltagate serve
  the WSDL for any SOAP client:  http://127.0.0.1:8000/sap/bc/soap/wsdl?services=ORDERS
  the monitor page:              http://127.0.0.1:8000/
NEXT
