package processor

import (
	"context"
	"iter"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

const cluster = events.DefaultCluster

func must[T any](value T, err error) T { return journaltest.Must(value, err) }

// rig is the logs of a cluster on a real broker.
type rig struct {
	t    *testing.T
	ctx  context.Context
	js   jetstream.JetStream
	log  *journal.Journal
	last uint64 // the last input that the test sent
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	conn := brokertest.Start(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return &rig{t: t, ctx: ctx, js: must(jetstream.New(conn)), log: must(journal.Create(ctx, conn, cluster, 0, ""))}
}

func newProcessor(log Log) *Processor {
	return New(Options{
		Cluster: cluster, Log: log, OnStep: func(time.Duration) {}, Logger: slog.New(slog.DiscardHandler),
		Restore: func(context.Context) (*allocator.Allocator, journal.Position, error) {
			return allocator.New(), journal.Position{}, nil
		},
	})
}

// start runs a processor until stop is called or the test ends.
func (r *rig) start(log Log) (p *Processor, stop func()) {
	p = newProcessor(log)
	ctx, cancel := context.WithCancel(r.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := p.Run(ctx); err != nil {
			r.t.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	r.t.Cleanup(stop)
	return p, stop
}

func (r *rig) send(sender string, body events.Body) { r.last = must(r.log.Send(r.ctx, sender, body)) }

func (r *rig) sendRandom(seed uint64, count int) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range count {
		r.send(journaltest.RandomInput(random))
	}
}

func (r *rig) setNodeTimeout(timeout time.Duration) {
	r.send("root", &events.Config{NodeTimeout: new(events.Duration(timeout))})
}

// verify waits for the processors to decide what the test sent, and compares the log with a replay.
func (r *rig) verify(foreign int, processors ...*Processor) []events.Decision {
	r.t.Helper()
	for _, p := range processors {
		must(p.AwaitInput(r.ctx, r.last))
	}
	return journaltest.Verify(r.t, r.log, cluster, r.last, foreign)
}

// await returns the first decision of a kind.
func (r *rig) await(kind events.Kind) events.Decision {
	for record, err := range r.log.Read(r.ctx, journal.DecisionLog, 0, journal.Forever) {
		if stored, ok := must(record, err).AsDecision(); ok && stored.Decision.Fact.Kind() == kind {
			return stored.Decision
		}
	}
	panic("a read for ever ends in an error")
}

func (r *rig) ticks() (ticks []events.Input) {
	for m, err := range r.log.Inputs(r.ctx, journal.Position{}) {
		if in := must(m, err).Decode(); in.Kind == events.InputTick {
			ticks = append(ticks, in)
		}
	}
	return ticks
}

// interceptedLog is a real log, with hooks on some of its calls.
type interceptedLog struct {
	*journal.Journal
	append func(ctx context.Context, fence uint64, records []journal.Record) (int, error)
	// probed is told of each answer about the end of the input log, and may change it.
	probed func(*journal.End) error
	// read is told of each input, and may change it.
	read func(*journal.Record)
}

func (m interceptedLog) Read(ctx context.Context, which journal.Stream, after, through uint64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for record, err := range m.Journal.Read(ctx, which, after, through) {
			if err == nil && which == journal.InputLog && m.read != nil {
				m.read(&record)
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

func (m interceptedLog) Append(ctx context.Context, fence uint64, records []journal.Record) (int, error) {
	if m.append == nil {
		return m.Journal.Append(ctx, fence, records)
	}
	return m.append(ctx, fence, records)
}

func (m interceptedLog) End(ctx context.Context, which journal.Stream) (journal.End, error) {
	end, err := m.Journal.End(ctx, which)
	if err == nil && which == journal.InputLog && m.probed != nil {
		err = m.probed(&end)
	}
	return end, err
}
