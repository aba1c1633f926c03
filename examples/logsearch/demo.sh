#!/bin/sh
# Starts three sites on this machine, each with a log of its own, and searches them all.
# Run it from the repository's root, with baton on the PATH.
set -eu
work=$(mktemp -d) servers=
trap 'kill $servers 2>/dev/null; wait; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
GOOS=wasip1 GOARCH=wasm go build -o "$work/logsearch.wasm" ./examples/logsearch
cp examples/logsearch/search.toml "$work"
cd "$work"

# site NAME LOG FLAG... starts a server with a worker inside, and waits until it is ready.
site() {
  name=$1
  mkdir "$name-logs"
  printf %b "$2" >"$name-logs/app.log"
  shift 2
  baton serve --data "$name" --listen 127.0.0.1:0 --dir logs="$name-logs" "$@" >"$name.ready" &
  servers="$servers $!"
  until [ -s "$name.ready" ]; do kill -0 $! && sleep 0.1 || exit 1; done
}

site north 'ERROR disk full\nINFO started\nERROR disk full\n' --name north
BATON_STATION=$(cut -d' ' -f2 north.ready)
export BATON_STATION BATON_CREDS=north/admin.creds
site south 'INFO started\n' --join "$BATON_STATION" --token "$(baton token create south --role hub)"
site west 'ERROR one\nERROR two\nERROR three\n' --join "$BATON_STATION" --token "$(baton token create west --role hub)"

baton run --no-stdin search.toml
