# Prepares the files, servers and requests that the commands of the page $1 expect.
set -euxo pipefail
started=()

# lasting starts a command that runs until it is stopped, and waits until it is ready.
lasting() {
	local log=lasting-${#started[@]}.log ready='msg=joining|Watching|Ctrl-C'
	if [ "$2" = serve ]; then
		set -- "$@" --listen "$LISTEN" --http "$HTTP"
		ready=msg=ready
	fi
	env "$@" >"$log" 2>&1 &
	started=("$!" "${started[@]}")
	until grep -qsE "$ready" "$log"; do
		kill -0 "$!" || { cat "$log"; return 1; }
		sleep 0.02
	done
	if [ "$2 ${3-}" = 'agent --name' ]; then await "^$4 " allot nodes; fi
}

# await PATTERN COMMAND... repeats a command until it prints a match.
await() {
	until grep -q "$1" <<<"$("${@:2}")"; do sleep 0.05; done
}

await_preemption() { await preempting allot history joe/batch; }

await_share() { await 'allocated ' allot history sam/tune --user sam; }

finish() {
	for pid in "${started[@]}"; do
		kill -INT "$pid"
		wait "$pid"
	done
	started=()
}

for name in wider proposed current; do cp allot.yaml $name.yaml; done
for name in strict short; do echo "queues: [{name: default, ordering: $name}]" >$name.yaml; done
echo 'reserve_after: 0' >easy.yaml
for name in defrag pack spread; do echo "placement: $name" >$name.yaml; done
# Made-up traces stand for the public ones.
cp made-up.swf KTH-SP2.swf
cp nodes.csv openb_node_list_gpu_node.csv
for name in default gpuspec33; do cp pods.csv openb_pod_list_$name.csv; done

case $1 in
docs/guides/first-cluster.md)
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout server-key.pem -out server.pem
	cp server.pem ca.pem
	# From its first login on, the page's names come from credentials files.
	allot() {
		if [ "$1" = login ]; then unset NATS_USER; fi
		command allot "$@"
	}
	;;
docs/guides/week.md | docs/guides/slurm.md | docs/guides/maintenance.md | docs/guides/incident.md | docs/guides/publishing.md | docs/guides/share.md | docs/guides/autoscaler.md | examples/README.md) ;;
docs/guides/slurm-history.md)
	sacct() { cat made-up.sacct; }
	sinfo() { cat made-up.sinfo; }
	;;
docs/guides/gpu-lab.md) . lab/setup.bash ;;
README.md)
	# The README's transcript comes from the demo, and the demo's own test checks it.
	allot() { [ "$*" = 'why joe/web' ] || command allot "$@"; }
	;;
docs/guides/run.md | docs/guides/batch.md) lasting allot serve --agent --cpu 2 --memory 1Gi ;;
docs/reference/config.md | docs/guides/yarn.md) lasting allot serve ;;
*)
	lasting allot serve --config allot.yaml
	lasting allot agent --name n7 --cpu 2
	allot submit --id web --cpu 4
	allot submit --id sweep --cpu 4 --user eve
	allot submit --id w --cpu 4 --queue ml
	allot run --user ann --id b -- true
	allot audit >report.txt
	tail -1 report.txt >head.txt
	;;
esac
