//go:build unix

package server_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/journaltest"
)

// BenchmarkAt asks about moments all along a log of a million inputs, in which
// 5,000 nodes run 20,000 requests at a time. It goes from the newest to the
// oldest, so that no moment is of use for the next. CPU time includes the broker's.
func BenchmarkAt(b *testing.B) {
	const inputs, moments = 1_000_000, 23
	s := serve(b, optionsFor(b.TempDir()))
	s.fill(inputs)
	var slowest, mostCPU time.Duration
	asked, cpuBefore := 0, cpuTime()
	for b.Loop() {
		for i := range moments {
			seq, began, cpu := uint64(inputs-1-i*inputs/moments), time.Now(), cpuTime()
			if reply := s.ask(&events.QueuesQuery{At: events.AfterInput(seq)}); reply.At().Seq != seq {
				b.Fatalf("asked about input %d, and was told of %d", seq, reply.At().Seq)
			}
			asked, slowest, mostCPU = asked+1, max(slowest, time.Since(began)), max(mostCPU, cpuTime()-cpu)
		}
	}
	b.ReportMetric(b.Elapsed().Seconds()/float64(asked), "s/query")
	b.ReportMetric(slowest.Seconds(), "s/slowest")
	b.ReportMetric((cpuTime()-cpuBefore).Seconds()/float64(asked), "cpu-s/query")
	b.ReportMetric(mostCPU.Seconds(), "cpu-s/dearest")
}

// fill sends so many inputs in batches, without waiting for their decisions in between.
func (s *served) fill(inputs int) {
	js := must(jetstream.New(s.conn))
	s.send("root", &events.Config{NodeTimeout: new(events.Duration)})
	var batch []*nats.Msg
	for i := range inputs {
		sender, body := steadyInput(i)
		batch = append(batch, &nats.Msg{Subject: cluster.InputSubject(body.Kind(), sender), Data: events.Encode(body)})
		if len(batch) == journal.MaxBatch || i == inputs-1 {
			s.last, batch = must(jetstreamext.PublishMsgBatch(s.t.Context(), js, batch)).Sequence, nil
		}
	}
	// The history has then caught up too, and the server is idle.
	for s.ask(&events.ConfigQuery{}).At().Seq < s.last || s.ask(&events.UsageQuery{}).(*events.UsageReply).Usage == nil {
		time.Sleep(time.Second)
	}
}

// steadyInput is half heartbeats, and half requests and their ends. It gives a decision for each input.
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
