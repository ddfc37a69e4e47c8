package journal_test

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

const cluster = events.DefaultCluster

// logs writes to a real journal as a processor would, with decisions of the test's choosing.
type logs struct {
	*journal.Journal
	t             *testing.T
	conn          *nats.Conn
	js            jetstream.JetStream
	input, n      uint64
	inputs, chain chain.Hash
}

func newLogs(t *testing.T) *logs {
	conn := brokertest.Start(t)
	return &logs{Journal: must(journal.Create(t.Context(), conn, cluster, 0, "")), t: t, conn: conn, js: must(jetstream.New(conn))}
}

func must[T any](value T, err error) T { return journaltest.Must(value, err) }

// decide appends an input, and returns the records of a decision for each of the users.
func (l *logs) decide(users ...string) []journal.Record {
	l.input = must(l.Send(l.t.Context(), "", &events.Tick{}))
	for record, err := range l.Read(l.t.Context(), journal.InputLog, l.input-1, l.input) {
		l.inputs = chain.Input(l.inputs, must(record, err).Message)
	}
	records := make([]journal.Record, len(users))
	for i, user := range users {
		l.n++
		d := events.Decision{N: l.n, Cause: l.input, Last: i == len(users)-1, Fact: &events.Duplicate{User: user}}
		records[i], l.chain = journal.Seal(cluster, d, 1, l.chain, l.inputs)
	}
	return records
}

func (l *logs) store(records ...journal.Record) {
	for len(records) > 0 {
		records = records[must(l.Append(l.t.Context(), l.end(), records)):]
	}
}

func (l *logs) step(users ...string) { l.store(l.decide(users...)...) }

func (l *logs) end() uint64 { return must(l.End(l.t.Context(), journal.DecisionLog)).Seq }

// addForeign stores a foreign message, like an ack that was sent to the log's subject.
func (l *logs) addForeign(topic string) {
	must(l.js.Publish(l.t.Context(), "allot.commit."+topic, []byte(`{"stream":"ALLOT_IN","seq":1}`)))
}

// lookalike stores a well-formed decision that is not in the chain.
func (l *logs) lookalike(n, cause uint64) {
	d := events.Decision{N: n, Cause: cause, Last: true, Fact: &events.Duplicate{User: "ann"}}
	record, _ := journal.Seal(cluster, d, 1, chain.Hash{1}, l.inputs)
	l.store(record)
}

func (l *logs) remove(stream string, seq uint64) {
	if err := must(l.js.Stream(l.t.Context(), stream)).DeleteMsg(l.t.Context(), seq); err != nil {
		l.t.Fatal(err)
	}
}

func (l *logs) reader(from journal.Position) *journal.StepReader {
	reader := journal.NewStepReader(l.t.Context(), l, from)
	l.t.Cleanup(reader.Close)
	return reader
}

func (l *logs) advance(reader *journal.StepReader, decided uint64) (steps []journal.Step, err error) {
	err = reader.Advance(journal.Goal{Stored: l.end(), Decided: decided}, func(s journal.Step) { steps = append(steps, s) })
	return steps, err
}

func numbers(decisions []events.Decision) (ns []uint64) {
	for _, d := range decisions {
		ns = append(ns, d.N)
	}
	return ns
}

// outline gives the n of each step's decisions, by input.
func outline(steps []journal.Step) map[uint64][]uint64 {
	byInput := map[uint64][]uint64{}
	for _, step := range steps {
		byInput[step.Input.Seq] = numbers(step.Decisions)
	}
	return byInput
}
