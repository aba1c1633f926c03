#!/bin/sh
# Starts a hub and a warehouse's station on this machine, and runs the fleet there.
# Run it from the repository's root, with baton on the PATH.
set -eu
work=$(mktemp -d) servers=
trap 'kill $servers 2>/dev/null; wait; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
go build -o "$work/fleet" ./examples/fleet
cd "$work"

# start ROLE FLAG... starts a server, waits until it is ready, and has later commands connect to it.
start() {
  baton "$@" --data "$1" --listen 127.0.0.1:0 >"$1.ready" &
  servers="$! $servers"
  until [ -s "$1.ready" ]; do kill -0 $! && sleep 0.1 || exit 1; done
  BATON_STATION=$(cut -d' ' -f2 "$1.ready")
  export BATON_STATION
}

export BATON_CREDS=hub/admin.creds
start hub
start station --join "$BATON_STATION" --token "$(baton token create wh1 --role station)"
./fleet
baton places
