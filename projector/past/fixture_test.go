package past_test

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"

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
	"github.com/allot/allot/test/workload"
)

const (
	cluster         = events.DefaultCluster
	checkpointEvery = 25
)

func must[T any](value T, err error) T { return journaltest.Must(value, err) }

// world is a random log in a real broker, with checkpoints. The broker sets its own timestamps, so the
// workload's times, which can go backwards, are substituted as inputs are read.
type world struct {
	*journal.Journal
	inputs    []events.Message
	decisions []events.Decision
	present   *projector.Projector
	store     *snapshot.Store

	// read counts the steps that have been read again, and onRead is called before each.
	read   atomic.Int64
	onRead func(context.Context) error
}

func newWorld(t *testing.T, seed uint64) *world {
	conn := brokertest.Start(t)
	w := &world{Journal: must(journal.Create(t.Context(), conn, cluster, 0, "")), store: newStore(t)}
	live := allocator.New()
	w.inputs = workload.Generate(seed, func(in events.Input) []events.Decision {
		step := live.Step(in)
		w.decisions = append(w.decisions, step...)
		return step
	})
	w.write(t, must(jetstream.New(conn)))

	w.present = projector.New(allocator.New(), journal.Position{}, w)
	steps := journal.NewStepReader(t.Context(), w, journal.Position{})
	defer steps.Close()
	goal := journal.Goal{Stored: must(w.End(t.Context(), journal.DecisionLog)).Seq, Decided: uint64(len(w.inputs))}
	must(0, steps.Advance(goal, func(step journal.Step) {
		w.present.Apply(w.restamp(step.Input), step.Decisions, step.Rules, step.After, step.Bytes)
		if step.Input.Seq%checkpointEvery == 0 {
			state, at := w.present.Clone()
			must(0, w.store.Save(snapshot.Header{Position: at}, state.Image()))
		}
	}))
	w.rebuildFrom(t, w.store)
	return w
}

func newStore(t testing.TB) *snapshot.Store {
	store := must(snapshot.Open(t.TempDir(), slog.New(slog.DiscardHandler)))
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// write stores both logs, with foreign messages among the decisions.
func (w *world) write(t *testing.T, js jetstream.JetStream) {
	var messages []*nats.Msg
	for _, m := range w.inputs {
		messages = append(messages, &nats.Msg{Subject: m.Subject, Data: m.Data})
	}
	must(jetstreamext.PublishMsgBatch(t.Context(), js, messages))
	hashes := []chain.Hash{{}}
	for m, err := range w.Inputs(t.Context(), journal.Position{}) {
		hashes = append(hashes, chain.Input(hashes[len(hashes)-1], must(m, err)))
	}
	var records []journal.Record
	var value chain.Hash
	for _, d := range w.decisions {
		var record journal.Record
		record, value = journal.Seal(cluster, d, allocator.Rules, value, hashes[d.Cause])
		records = append(records, record)
		if d.N%37 == 0 {
			records = append(records, record)
		}
	}
	for stored := 0; stored < len(records); {
		stored += must(w.Append(t.Context(), uint64(stored), records[stored:]))
	}
}

// rebuildFrom gives the live projector a new rebuilder, with an empty cache.
func (w *world) rebuildFrom(t *testing.T, store *snapshot.Store) {
	rebuilder := past.NewRebuilder(past.Options{
		Present: w.present, Log: w, Checkpoints: store,
		Fetch:   func(context.Context, func(uint64, events.Time) bool) error { return nil },
		Belongs: func(_ context.Context, h snapshot.Header) (bool, error) { return h.Origin == snapshot.Origin{}, nil },
	})
	t.Cleanup(rebuilder.Close)
	w.present.SetPast(rebuilder)
}

func (w *world) restamp(in events.Input) events.Input {
	in.Time = w.inputs[in.Seq-1].Time
	return in
}

func (w *world) Reread(ctx context.Context, from, known journal.Position) iter.Seq2[journal.Step, error] {
	return func(yield func(journal.Step, error) bool) {
		for step, err := range w.Journal.Reread(ctx, from, known) {
			if err == nil && w.onRead != nil {
				err = w.onRead(ctx)
			}
			if err != nil {
				yield(journal.Step{}, err)
				return
			}
			w.read.Add(1)
			step.Input = w.restamp(step.Input)
			if !yield(step, nil) {
				return
			}
		}
	}
}

func (w *world) at(when events.When) client.Views {
	return client.NewViews(w.present.As("ann")).At(when)
}

// lastBy returns how many inputs arrived before the clock passed a time.
func (w *world) lastBy(at events.Time) int {
	if i := slices.IndexFunc(w.inputs, func(m events.Message) bool { return m.Time > at }); i >= 0 {
		return i
	}
	return len(w.inputs)
}

// decided returns the views of a log that is decided afresh.
func decided(inputs []events.Message) client.Views {
	state := allocator.New()
	for _, m := range inputs {
		state.Step(m.Decode())
	}
	return client.NewViews(projector.Offline(state).As("ann"))
}

// everything dumps all views of the state, using small pages.
func everything(ctx context.Context, v client.Views) string {
	seen := []any{must(v.Now(ctx)), must(v.Config(ctx)), must(v.Queues(ctx, events.QueuesQuery{Limit: 2})), must(v.DryRun(ctx, nil))}
	for node, err := range v.Nodes(ctx, events.NodesQuery{All: true, Limit: 2}) {
		seen = append(seen, must(v.Node(ctx, must(node, err).Node)))
	}
	for request, err := range v.Requests(ctx, events.RequestsQuery{Limit: 2}) {
		seen = append(seen, must(v.Request(ctx, must(request, err).Request)), must(v.Why(ctx, request.Request)))
	}
	return string(must(json.MarshalIndent(seen, "", " ")))
}

func codeOf(err error) events.Code {
	if refusal, ok := errors.AsType[*events.Error](err); ok {
		return refusal.Code
	}
	return ""
}
