export CGO_ENABLED := 0

.PHONY: build test lint bench soak

build:
	go build -o allot ./cmd/allot

test:
	go test $(TESTFLAGS) ./...

lint:
	go build ./...
	go vet ./...
	@unformatted="$$(gofmt -l .)"; test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	golangci-lint run ./...

bench:
	go test ./allocator -run '^$$' -bench . -benchtime 3x
