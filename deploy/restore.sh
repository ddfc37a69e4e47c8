#!/usr/bin/env bash
# Restores what backup.sh wrote, into brokers that have none of the cluster's streams.
set -euo pipefail

fail() {
	echo "restore.sh: $*" >&2
	exit 1
}

# await_copies STREAM waits for every replica. NATS restores a stream to one broker, and the others then catch up.
await_copies() {
	local info
	while info=$(nats stream info --json "$1" </dev/null); do
		jq --exit-status 'all(.cluster.replicas[]?; .current and (.lag // 0) == 0)' <<<"$info" >/dev/null && return
		echo "waiting for the replicas of $1" >&2
		sleep 1
	done
	fail "cannot tell whether the replicas of $1 have caught up"
}

if [[ $# -eq 0 || $1 == -* ]]; then
	echo "Usage: restore.sh DIR [--replicas N]" >&2
	echo "Stop every 'allot serve' first. NATS_URL, NATS_USER and the like say which brokers." >&2
	exit 2
fi
dir=$1
command -v jq >/dev/null || fail "jq is not installed"
[[ -f $dir/streams ]] || fail "$dir is not a finished backup: it has no list of streams"

existing=$(nats stream ls --all --names)
while read -r stream; do
	if grep -qxF "$stream" <<<"$existing"; then
		fail "the brokers already have $stream, so nothing was restored"
	fi
	nats backup validate --no-progress "$dir/$stream" >/dev/null || fail "$dir/$stream is damaged, so nothing was restored"
done <"$dir/streams"

# The input log is listed last, so clients can store nothing until everything else is restored.
while read -r stream; do
	nats backup restore stream --no-progress "$dir/$stream" "${@:2}" </dev/null >/dev/null ||
		fail "$stream was not restored: remove those that were with 'nats stream rm', and start again"
	await_copies "$stream"
	echo "restored $stream" >&2
done <"$dir/streams"
