package journal

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/test/brokertest"
)

func TestAnUploadSendsWholeChunksAndWaitsForThem(t *testing.T) {
	js, err := jetstream.New(brokertest.Start(t))
	if err != nil {
		t.Fatal(err)
	}
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "chunks", Storage: jetstream.MemoryStorage})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	reader, chunk := throttle(ctx, iotest.OneByteReader(strings.NewReader(strings.Repeat("x", 1000))), stream), make([]byte, 10)
	for range maxChunksInFlight {
		if n, err := reader.Read(chunk); n != len(chunk) || err != nil {
			t.Fatalf("a chunk of %d bytes: %v", n, err)
		}
	}
	if _, err := js.Publish(ctx, "chunks", chunk); err != nil {
		t.Fatal(err)
	}
	if _, err := reader.Read(chunk); err != nil {
		t.Errorf("with one chunk stored, one more may go: %v", err)
	}
	cancel()
	if n, err := reader.Read(chunk); n != 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("it ran ahead by %d bytes: %v", n, err)
	}
	if n, err := throttle(ctx, strings.NewReader("end"), stream).Read(chunk); n != 3 || !errors.Is(err, io.EOF) {
		t.Errorf("the last chunk has %d bytes: %v", n, err)
	}
}
