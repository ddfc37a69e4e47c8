//go:build unix

package past_test

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/past"
	"github.com/allot/allot/snapshot"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

// BenchmarkAt queries the most expensive moments of a log of a million inputs: those just before each checkpoint, with
// checkpoints as far apart as a server allows. 5,000 nodes run 20,000 requests at a time. CPU time includes the broker's.
func BenchmarkAt(b *testing.B) {
	conn := brokertest.Start(b)
	log, store := must(journal.Create(b.Context(), conn, cluster, 0, "")), newStore(b)
	present, checkpoints := longLog(b.Context(), 1_000_000, must(jetstream.New(conn)), log, store)
	present.SetPast(past.NewRebuilder(past.Options{
		Present: present, Log: log, Checkpoints: store,
		Fetch: func(context.Context, func(uint64, events.Time) bool) error { return nil },
		Belongs: func(ctx context.Context, h snapshot.Header) (bool, error) {
			_, err := log.Origin(ctx, h.Position)
			return err == nil, err
		},
	}))
	var slowest, dearest time.Duration
	asked, cpuBefore := 0, cpuTime()
	for b.Loop() {
		for i := range checkpoints { // newest first, so that no cached moment helps the next query
			when, began, cpu := events.AfterInput(checkpoints[len(checkpoints)-1-i]-1), time.Now(), cpuTime()
			must(client.NewViews(present.As("joe")).At(when).Queues(b.Context(), events.QueuesQuery{}))
			asked, slowest, dearest = asked+1, max(slowest, time.Since(began)), max(dearest, cpuTime()-cpu)
		}
	}
	b.ReportMetric(b.Elapsed().Seconds()/float64(asked), "s/query")
	b.ReportMetric(slowest.Seconds(), "s/slowest")
	b.ReportMetric((cpuTime()-cpuBefore).Seconds()/float64(asked), "cpu-s/query")
	b.ReportMetric(dearest.Seconds(), "cpu-s/dearest")
}

// longLog writes logs and checkpoints, and returns the present and the checkpoints' inputs.
// It is quicker than a server, as it reads nothing back and leaves the inputs out of the chain.
func longLog(ctx context.Context, inputs int, js jetstream.JetStream, log *journal.Journal, store *snapshot.Store) (_ *projector.Projector, checkpoints []uint64) {
	state := allocator.New()
	var at, saved journal.Position
	for at.Input < uint64(inputs) {
		var messages []*nats.Msg
		var records []journal.Record
		for range journal.MaxBatch {
			sender, body := steadyInput(int(at.Input))
			at.Input++
			messages = append(messages, &nats.Msg{Subject: cluster.InputSubject(body.Kind(), sender), Data: events.Encode(body)})
			for _, d := range state.Step(events.Input{Seq: at.Input, Time: events.Time(time.Now().UnixMilli()), Kind: body.Kind(), Sender: sender, Body: body}) {
				record, value := journal.Seal(cluster, d, allocator.Rules, at.Chain, chain.Hash{})
				records, at.Chain = append(records, record), value
			}
		}
		must(jetstreamext.PublishMsgBatch(ctx, js, messages))
		for len(records) > 0 {
			stored := must(log.Append(ctx, at.N, records))
			at.N, records = at.N+uint64(stored), records[stored:]
		}
		if at.Input+at.N-saved.Input-saved.N >= past.CheckpointGap(state.Objects()) {
			must(0, store.Save(snapshot.Header{Position: at}, state.Image()))
			saved, checkpoints = at, append(checkpoints, at.Input)
		}
	}
	return projector.New(state, at, log), checkpoints
}

// steadyInput generates half heartbeats, and half requests and their cancels. On average, each input has one decision.
func steadyInput(i int) (string, events.Body) {
	const nodes, running = 5000, 20_000
	job := (i - nodes) / 4
	switch {
	case i < nodes:
		return fmt.Sprint("n", i), journaltest.Node(8)
	case i%4 == 0:
		return "joe", journaltest.Request(fmt.Sprint("job", job), 1)
	case i%4 == 1 && job >= running:
		return "joe", &events.Cancel{Request: events.NewRequestID("joe", fmt.Sprint("job", job-running))}
	}
	return fmt.Sprint("n", i/2%nodes), &events.Heartbeat{}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
