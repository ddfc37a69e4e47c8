package journal_test

import (
	"context"
	"iter"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
)

func TestAReaderOutlivesItsConsumer(t *testing.T) {
	t.Parallel()
	mishaps := map[string]func(ctx context.Context, stream jetstream.Stream, name string){
		"it sends only heartbeats": func(ctx context.Context, stream jetstream.Stream, name string) {
			must(stream.PauseConsumer(ctx, name, time.Now().Add(time.Hour)))
		},
		"it is gone": func(ctx context.Context, stream jetstream.Stream, name string) {
			must(0, stream.DeleteConsumer(ctx, name))
		},
		"some deliveries go astray": func(ctx context.Context, stream jetstream.Stream, name string) {
			must(must(stream.Consumer(ctx, name)).Fetch(3))
		},
	}
	for name, befall := range mishaps {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			l, logged := newLogs(t), &strings.Builder{}
			l.SetLogger(slog.New(slog.NewTextHandler(logged, nil)))
			next, stop := iter.Pull2(l.Read(ctx, journal.InputLog, 0, journal.Forever))
			defer stop()
			sendAndRead := func(count int) {
				var sent []uint64
				for range count {
					sent = append(sent, must(l.Send(ctx, "", &events.Tick{})))
				}
				for _, seq := range sent {
					if record, err, _ := next(); err != nil || record.Seq != seq {
						t.Fatalf("in place of input %d came %d, %v", seq, record.Seq, err)
					}
				}
			}
			sendAndRead(1)
			stream := must(l.js.Stream(ctx, cluster.InputStream()))
			befall(ctx, stream, <-stream.ConsumerNames(ctx).Name())
			sendAndRead(20)
			if !strings.Contains(logged.String(), "starts again") {
				t.Errorf("the reader logged %q", logged)
			}
		})
	}
}
