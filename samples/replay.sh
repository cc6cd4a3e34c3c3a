#!/usr/bin/env bash
# Sends saved SOAP requests with curl, prints each reply, and stops at the first fault.
# Usage: samples/replay.sh [GATEWAY_URL [FILE...]]
set -euo pipefail

url=${1:-http://127.0.0.1:8000}
files=("${@:2}")
((${#files[@]})) || files=("$(dirname "$0")"/requests/*.xml)

for file in "${files[@]}"; do
  curl --silent --show-error --fail-with-body --write-out '\n' --noproxy 127.0.0.1,localhost \
    --header 'Content-Type: text/xml' --data-binary "@$file" "$url/sap/bc/soap/rfc"
done
