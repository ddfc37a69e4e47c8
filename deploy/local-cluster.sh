#!/usr/bin/env bash
set -euo pipefail

usage() {
	cat <<'END'
Usage: local-cluster.sh [--brokers-only | FLAG...]

Runs three NATS servers and two 'allot serve' on loopback, until Ctrl-C. Each FLAG goes to 'allot serve'.

  DIR            the data, logs, pids and passwords, kept between runs (./allot-data/cluster)
  CLIENT_PORTS   of NATS ("4222 4223 4224")
  ROUTE_PORTS    between the NATS servers ("6222 6223 6224")
  MONITOR_PORTS  of NATS's monitoring ("8222 8223 8224")
  HTTP_PORTS     one for each 'allot serve' ("8080 8081")
  ALLOT          the allot binary (built with go)
  NATS_SERVER    the nats-server binary (built with go)
END
}

fail() {
	echo "local-cluster.sh: $*" >&2
	exit 1
}

# build PACKAGE NAME prints the path of the binary.
build() {
	echo "building $2" >&2
	CGO_ENABLED=0 go build -C "$here/.." -o "$dir/bin/$2" "$1" && echo "$dir/bin/$2"
}

# password NAME prints a password, which is made at random on the first run and then reused.
password() {
	[[ -s $dir/$1.password ]] || echo "p$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')" >"$dir/$1.password"
	cat "$dir/$1.password"
}

# joined FORMAT PORT... prints the format for each port, with commas between.
joined() {
	local list
	# shellcheck disable=SC2059
	printf -v list "$1," "${@:2}"
	echo "${list%,}"
}

# launch NAME COMMAND... starts a process in a group of its own, so that Ctrl-C does not reach it and stop can choose the order.
launch() {
	set -m
	"${@:2}" </dev/null >>"$dir/$1.log" 2>&1 &
	set +m
	echo $! >"$dir/$1.pid"
	started=("$!" ${started[@]+"${started[@]}"})
}

running() { grep -qx "$1" <<<"$(jobs -p)" && kill -0 "$1" 2>/dev/null; }

# await NAME URL waits until the URL answers 200.
await() {
	local deadline=$((SECONDS + 60))
	until curl --silent --fail --noproxy '*' --max-time 2 --output /dev/null "$2"; do
		if ! running "$(<"$dir/$1.pid")" || ((SECONDS > deadline)); then
			tail -n 5 "$dir/$1.log" >&2
			fail "$1 did not start: see $dir/$1.log"
		fi
		sleep 0.1
	done
}

# stop ends the newest process first, so that the brokers are still up when the active server gives up its lease.
# A process that hangs is killed.
stop() {
	trap '' INT TERM HUP
	for pid in ${started[@]+"${started[@]}"}; do
		running "$pid" || continue
		kill -TERM "$pid" || true
		kill -CONT "$pid" 2>/dev/null || true
		local deadline=$((SECONDS + 30))
		while running "$pid" && ((SECONDS < deadline)); do sleep 0.1; done
		! running "$pid" || kill -KILL "$pid" || true
		wait "$pid" 2>/dev/null || true
	done
}

start_brokers() {
	local i route system
	route=$(password route) system=$(password system)
	for i in 0 1 2; do
		# NATS reads each value in the syntax of its config, hence the inner quotes.
		NATS_NAME=n$((i + 1)) NATS_STORE="'$dir/n$((i + 1))'" NATS_MAX_STORE=10GB \
			NATS_LISTEN=127.0.0.1:${client_ports[i]} NATS_MONITOR=127.0.0.1:${monitor_ports[i]} \
			NATS_ROUTE_LISTEN=127.0.0.1:${route_ports[i]} \
			NATS_ROUTES="[$(joined "'nats://route:$route@127.0.0.1:%s'" "${route_ports[@]}")]" \
			NATS_ROUTE_PASSWORD=$route NATS_SYSTEM_PASSWORD=$system NATS_SERVE_PASSWORD=$NATS_PASSWORD \
			launch "n$((i + 1))" "$NATS_SERVER" --config "$here/nats/nats.conf"
	done
	for i in 0 1 2; do
		await "n$((i + 1))" "http://127.0.0.1:${monitor_ports[i]}/healthz"
	done
}

start_servers() {
	local i name
	for i in "${!http_ports[@]}"; do
		name=allot$((i + 1))
		launch "$name" "$ALLOT" serve --server "$NATS_URL" --replicas 3 --name "$name" \
			--data "$dir/$name" --http "127.0.0.1:${http_ports[i]}" "$@"
		await "$name" "http://127.0.0.1:${http_ports[i]}/readyz"
	done
}

if [[ ${1-} == -h || ${1-} == --help ]]; then
	usage
	exit
fi
command -v curl >/dev/null || fail "curl is not installed"
read -ra client_ports <<<"${CLIENT_PORTS:-4222 4223 4224}"
read -ra route_ports <<<"${ROUTE_PORTS:-6222 6223 6224}"
read -ra monitor_ports <<<"${MONITOR_PORTS:-8222 8223 8224}"
read -ra http_ports <<<"${HTTP_PORTS:-8080 8081}"
((${#client_ports[@]} == 3 && ${#route_ports[@]} == 3 && ${#monitor_ports[@]} == 3)) ||
	fail "CLIENT_PORTS, ROUTE_PORTS and MONITOR_PORTS each take three ports, with spaces between"

umask 077
here=$(cd "$(dirname "$0")" && pwd)
dir=${DIR:-allot-data/cluster}
mkdir -p "$dir"
dir=$(cd "$dir" && pwd)
ALLOT=${ALLOT:-$(build ./cmd/allot allot)}
NATS_SERVER=${NATS_SERVER:-$(build github.com/nats-io/nats-server/v2 nats-server)}

NATS_URL=$(joined nats://127.0.0.1:%s "${client_ports[@]}")
NATS_PASSWORD=$(password serve)
export NATS_URL NATS_USER=serve NATS_PASSWORD
printf 'export %s\n' "NATS_URL=$NATS_URL" "NATS_USER=$NATS_USER" "NATS_PASSWORD=$NATS_PASSWORD" >"$dir/env"

started=()
trap stop EXIT
trap 'exit 0' INT TERM HUP
start_brokers
[[ ${1-} == --brokers-only ]] || start_servers "$@"
printf 'ready. Ctrl-C stops it all. In another terminal:\n  . %q\n  %q status\n' "$dir/env" "$ALLOT"
wait
