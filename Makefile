export CGO_ENABLED := 0

.PHONY: build test lint bench soak

build:
	go build -o allot ./cmd/allot

# Several packages mostly wait, so more run at once than there are cores.
test:
	go test -p 4 $(TESTFLAGS) ./...

lint:
	go build ./...
	go vet ./...
	@unformatted="$$(gofmt -l .)"; test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	golangci-lint run ./...

bench:
	go test ./allocator -run '^$$' -bench . -benchtime 3x

# soak tries the properties on far more random logs and faults than test does.
soak:
	go test ./allocator -timeout 0 -seeds 2000
	go test ./projector -timeout 0 -trial-seeds 1000
	go test ./internal/processor -timeout 0 -run Faults -fault-seeds 10000
	go test ./internal/chaos -timeout 0 -run PromisesHold -faults 100
