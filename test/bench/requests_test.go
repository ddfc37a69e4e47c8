//go:build linux

package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
)

const (
	callers = 256
	// bareCluster has streams like Allot's on the same broker, and no server.
	bareCluster events.Cluster = "bare"
)

// live is an empty cluster of the usual nodes, with bare streams beside its own.
type live struct {
	*served
	bare *journal.Journal
	sent int
}

// way is one way to send requests. Its Allot form returns once all are allocated, and its bare form once all are stored.
type way struct {
	name     string
	requests int
	allot    func(*live, []events.Request)
	bare     func(*live, []*nats.Msg)
}

var ways = []way{
	{"submit", 10_000, (*live).submitConcurrently, (*live).publishConcurrently},
	{"pipelined", 10_000, (*live).pipelineRequests, (*live).pipeline},
	{"batch", 30_000, (*live).submitAll, (*live).publishBatches},
}

// BenchmarkRequests sends requests of one allocation, and then has bare JetStream store the same inputs and decisions.
// A ratio is Allot's figure over that of bare JetStream.
func BenchmarkRequests(b *testing.B) {
	programs := build(b)
	for _, replicas := range []int{1, 3} {
		b.Run(fmt.Sprint("servers=", replicas), func(b *testing.B) {
			b.Run("latency", func(b *testing.B) { newLive(b, programs, replicas).measureLatency() })
			for _, w := range ways {
				b.Run(w.name, func(b *testing.B) { newLive(b, programs, replicas).measureRate(w) })
			}
		})
	}
}

func newLive(b *testing.B, programs string, replicas int) *live {
	l := &live{served: serveOn(b, programs, replicas)}
	l.bare = must(journal.Create(b.Context(), l.conn, bareCluster, replicas, ""))
	must(l.client.Configure(b.Context(), &events.Config{NodeTimeout: new(longTimeout)}))
	nodes := make([]client.Input, usual.nodes)
	for i := range nodes {
		nodes[i] = client.Input{Sender: nodeName(i), Body: node(i)}
	}
	must(0, l.client.Publish(b.Context(), nodes...))
	l.settle()
	return l
}

func (l *live) newRequests(count int) []events.Request {
	requests := make([]events.Request, count)
	for i := range requests {
		l.sent++
		requests[i] = events.Request{ID: fmt.Sprint("r", l.sent), Resources: shape(1, 2)}
	}
	return requests
}

func (l *live) measureRate(w way) {
	var allot, bare time.Duration
	var stored uint64
	for l.b.Loop() {
		before, requests := l.extents(), l.newRequests(w.requests)
		allot += timed(func() { w.allot(l, requests) })
		after := l.extents()
		stored += after.Inputs.Bytes + after.Decisions.Bytes - before.Inputs.Bytes - before.Decisions.Bytes
		inputs, decisions := l.writesSince(before)
		bare += timed(func() {
			var deciding sync.WaitGroup
			deciding.Go(func() { l.appendBare(l.bareEnd(), decisions) })
			w.bare(l, inputs)
			deciding.Wait()
		})
	}
	sent := float64(l.sent)
	report(l.b, map[string]float64{
		"requests/s": sent / allot.Seconds(), "bare-requests/s": sent / bare.Seconds(), "ratio": bare.Seconds() / allot.Seconds(),
		"stored-B/request": float64(stored) / sent,
	})
}

// measureLatency sends one request at a time. It times a plain publish until `allocated` is heard, and Submit until it returns.
func (l *live) measureLatency() {
	const count = 500
	var heard, submitted, bare []time.Duration
	grants := l.grants(count)
	for l.b.Loop() {
		before := l.extents()
		for _, r := range l.newRequests(count) {
			began := time.Now()
			must(l.js.PublishMsg(l.b.Context(), message(user, &r)))
			heard = append(heard, l.next(grants).Sub(began))
		}
		inputs, decisions := l.writesSince(before)
		for _, r := range l.newRequests(count) {
			submitted = append(submitted, timed(func() { l.expectGrant(l.client.Submit(l.b.Context(), r)) }))
			l.next(grants)
		}
		each, end := len(decisions)/count, l.bareEnd()
		for i, input := range inputs {
			bare = append(bare, timed(func() {
				must(l.js.PublishMsg(l.b.Context(), input))
				end = l.appendBare(end, decisions[i*each:][:each])
			}))
		}
	}
	report(l.b, map[string]float64{
		"p50-ms": median(heard), "submit-p50-ms": median(submitted), "bare-p50-ms": median(bare), "ratio": median(heard) / median(bare),
	})
}

func (s *served) expectGrant(answer client.Answer, err error) {
	if err != nil || len(answer.Allocations) != 1 {
		s.b.Errorf("got %+v and %v, want one allocation", answer, err)
	}
}

func (l *live) submitConcurrently(requests []events.Request) {
	concurrently(requests, func(r events.Request) { l.expectGrant(l.client.Submit(l.b.Context(), r)) })
}

func (l *live) submitAll(requests []events.Request) {
	for answer, err := range l.client.SubmitAll(l.b.Context(), requests) {
		l.expectGrant(answer, err)
	}
}

func (l *live) pipelineRequests(requests []events.Request) {
	grants, messages := l.grants(len(requests)), make([]*nats.Msg, len(requests))
	for i := range requests {
		messages[i] = message(user, &requests[i])
	}
	l.pipeline(messages)
	for range requests {
		l.next(grants)
	}
}

func (l *live) publishConcurrently(inputs []*nats.Msg) {
	concurrently(inputs, func(input *nats.Msg) { must(l.js.PublishMsg(l.b.Context(), input)) })
}

func (l *live) publishBatches(inputs []*nats.Msg) {
	for batch := range slices.Chunk(inputs, journal.MaxBatch) {
		must(jetstreamext.PublishMsgBatch(l.b.Context(), l.js, batch))
	}
}

// writesSince returns the requests and decisions stored since the given extents, readdressed to the bare streams.
func (l *live) writesSince(before journal.Extents) (inputs []*nats.Msg, decisions []journal.Record) {
	now := l.extents()
	readdress := func(subject string) string { return string(bareCluster) + strings.TrimPrefix(subject, string(cluster)) }
	for record, err := range l.log.Read(l.b.Context(), journal.InputLog, before.Inputs.Last, now.Inputs.Last) {
		if must(record, err).Header().Kind == events.InputRequest {
			inputs = append(inputs, &nats.Msg{Subject: readdress(record.Subject), Data: record.Data})
		}
	}
	for record, err := range l.log.Read(l.b.Context(), journal.DecisionLog, before.Decisions.Last, now.Decisions.Last) {
		record.Subject = readdress(must(record, err).Subject)
		decisions = append(decisions, record)
	}
	return inputs, decisions
}

func (l *live) bareEnd() uint64 { return must(l.bare.End(l.b.Context(), journal.DecisionLog)).Seq }

func (l *live) appendBare(end uint64, decisions []journal.Record) uint64 {
	for len(decisions) > 0 {
		stored := must(l.bare.Append(l.b.Context(), end, decisions))
		end, decisions = end+uint64(stored), decisions[stored:]
	}
	return end
}

func concurrently[T any](items []T, do func(T)) {
	var calling sync.WaitGroup
	for first := range callers {
		calling.Go(func() {
			for i := first; i < len(items); i += callers {
				do(items[i])
			}
		})
	}
	calling.Wait()
}

func timed(call func()) time.Duration {
	began := time.Now()
	call()
	return time.Since(began)
}

// median is in milliseconds.
func median(times []time.Duration) float64 {
	return milliseconds(slices.Sorted(slices.Values(times))[len(times)/2])
}
