export CGO_ENABLED := 0

.PHONY: build dist test test-invariants test-race lint bench soak

build:
	go build -o allot ./cmd/allot

# dist builds an archive and a Debian package; see docs/guides/install.md.
dist:
	deploy/package/build.sh

# Several packages mostly wait, so more run at once than there are cores.
test:
	go test -p 4 $(TESTFLAGS) ./...

# test-invariants compares every cached or pruned answer of the allocator with a plain one.
test-invariants:
	go test -tags invariants $(TESTFLAGS) ./test/invariants
	go test -tags invariants $(TESTFLAGS) ./allocator -run 'Golden|Scripts|WithShortcuts|ViewsChangeNothing' -seeds 4

# test-race runs most packages that have goroutines under the race detector, which needs a C compiler.
RACE_PACKAGES := ./internal/journal/... ./internal/server/processor ./internal/server/api ./internal/server/broker ./internal/agent/... \
	./internal/ctxutil ./projector/past ./test/client ./internal/server
# These mostly compute or move bulk data, which takes minutes under the detector.
RACE_SKIPPED := Faults|KillAtAnyMoment|Large|AMomentIs|BatchesAreAnswered|Space|JSONSwells
test-race:
	CGO_ENABLED=1 go test -race -tags pebblegozstd -p 3 -skip '$(RACE_SKIPPED)' $(TESTFLAGS) $(RACE_PACKAGES)

lint:
	go build ./...
	go vet ./...
	go vet -tags invariants ./allocator/invariants ./test/invariants
	@unformatted="$$(gofmt -l .)"; test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	golangci-lint run ./...

# bench takes about three quarters of an hour, 8 GiB of memory, Chromium, and a machine with nothing else to do. It takes the median of three runs at the usual size.
BENCH := go test -timeout 0 -run '^$$' -benchtime 1x
bench:
	{ $(BENCH) ./allocator -bench .; \
	  $(BENCH) ./allocator -bench '^Benchmark(Fill|Join|Churn.*|Needle|Ragged)$$/^nodes=5000$$' -count 2; \
	  $(BENCH) ./allocator -bench '^Benchmark(Reserved|Reclaim|Array|HalfLife)$$' -count 2; \
	  $(BENCH) -p 1 ./test/bench ./internal/server/web -bench .; } | go run ./test/bench/table

# soak tries the properties on far more random logs and faults than test does.
soak:
	go test ./allocator -timeout 0 -seeds 2000
	go test ./test/promises -timeout 0 -seeds 2500
	go test ./test/batch -timeout 0 -seeds 20000
	go test ./internal/audit/checker -timeout 0 -seeds 3000
	go test -tags invariants ./test/invariants -timeout 0 -seeds 500
	go test ./projector -timeout 0 -trial-seeds 1000
	go test ./internal/server/processor -timeout 0 -run Faults -fault-seeds 10000
	go test ./events ./snapshot ./internal/cli/console -timeout 0 -rapid.seed 0 -rapid.checks 20000
	go test ./test/chaos -timeout 0 -run PromisesHold -faults 100 -chaos-seed $$$$
	go test ./test/chaos -timeout 0 -run FaultsOfAgents -jobs 3000 -chaos-seed $$$$
