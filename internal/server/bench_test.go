package server_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/journaltest"
)

// BenchmarkRequests times requests of one allocation on the embedded broker, from
// the first being sent to the last being answered by a query.
func BenchmarkRequests(b *testing.B) {
	const requests, nodes = 10_000, 100
	for _, way := range []struct {
		name string
		send func(*served, jetstream.JetStream, []*nats.Msg)
	}{
		{"singly", func(s *served, js jetstream.JetStream, messages []*nats.Msg) {
			for _, msg := range messages {
				s.last = must(js.PublishMsg(b.Context(), msg)).Sequence
			}
		}},
		{"batched", func(s *served, js jetstream.JetStream, messages []*nats.Msg) {
			for batch := range slices.Chunk(messages, journal.MaxBatch) {
				s.last = must(jetstreamext.PublishMsgBatch(b.Context(), js, batch)).Sequence
			}
		}},
	} {
		b.Run(way.name, func(b *testing.B) {
			s := serve(b, optionsFor(b.TempDir()))
			js := must(jetstream.New(s.conn))
			for node := range nodes {
				s.send(fmt.Sprint("n", node), journaltest.Node(1_000_000))
			}
			sent := 0
			for b.Loop() {
				messages := make([]*nats.Msg, requests)
				for i := range messages {
					sent++
					body := events.Encode(journaltest.Request(fmt.Sprint("job", sent), 1))
					messages[i] = &nats.Msg{Subject: cluster.InputSubject(events.InputRequest, "joe"), Data: body}
				}
				way.send(s, js, messages)
				s.settle()
			}
			b.ReportMetric(float64(sent)/b.Elapsed().Seconds(), "requests/s")
		})
	}
}
