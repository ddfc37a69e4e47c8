package journaltest

import (
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/snapshot"
)

// Fill creates the default cluster's logs, with the inputs, their decisions and one foreign message.
// It returns a checkpoint at each multiple of every, and shares none of them.
func Fill(t testing.TB, conn *nats.Conn, inputs []events.Message, every uint64) (*journal.Journal, []*snapshot.Checkpoint) {
	ctx := t.Context()
	log, js := Must(journal.Create(ctx, conn, events.DefaultCluster, 0, "")), Must(jetstream.New(conn))
	for _, m := range inputs {
		Must(js.Publish(ctx, m.Subject, m.Data))
	}
	_, records := Replay(t, log, events.DefaultCluster)
	records = slices.Insert(records, 1, journal.Record{Message: events.Message{Subject: records[0].Subject, Data: []byte("stray")}})
	for stored := 0; stored < len(records); {
		stored += Must(log.Append(ctx, uint64(stored), records[stored:]))
	}
	var checkpoints []*snapshot.Checkpoint
	state, steps := allocator.New(), journal.NewStepReader(ctx, log, journal.Position{})
	defer steps.Close()
	Must(0, steps.Advance(journal.Goal{Stored: uint64(len(records)), Decided: uint64(len(inputs))}, func(s journal.Step) {
		state.Follow(s.Input, s.Decisions, s.Rules)
		if s.Input.Seq%every == 0 {
			header := snapshot.Header{Position: s.After, Origin: Must(log.Origin(ctx, s.After))}
			checkpoints = append(checkpoints, &snapshot.Checkpoint{Header: header, Image: state.Image()})
		}
	}))
	return log, checkpoints
}
