// Package journaltest fills and checks real logs in tests.
package journaltest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
)

// Must returns the value, and panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Node describes a node with some cores.
func Node(cores int) *events.Heartbeat {
	return &events.Heartbeat{Resources: events.Resources{events.CPU: events.Quantity(cores) * events.Unit}}
}

// Request asks for allocations of one core each.
func Request(id string, count int) *events.Request {
	return &events.Request{ID: id, Count: count, Resources: events.Resources{events.CPU: events.Unit}}
}

// RandomInput returns an input of a small, busy cluster, and its sender.
func RandomInput(random *rand.Rand) (string, events.Body) {
	node, id := fmt.Sprint("n", random.IntN(8)), fmt.Sprint("job", random.IntN(5000))
	switch random.IntN(6) {
	case 0:
		return node, Node(200 + 100*random.IntN(2))
	case 1:
		return node, &events.Heartbeat{}
	case 2:
		return "joe", &events.Cancel{Request: events.NewRequestID("joe", id)}
	case 3:
		request := Request(id, 1+random.IntN(30))
		request.MaxWait = new(events.Duration(random.IntN(300) * 1e6))
		return "joe", request
	}
	return "joe", Request(id, 1+random.IntN(3))
}

// Replay decides a cluster's inputs afresh, and returns the decisions with their records.
func Replay(t testing.TB, log journal.Source, cluster events.Cluster) (decisions []events.Decision, records []journal.Record) {
	a := allocator.New()
	var inputs, value chain.Hash
	end := Must(log.End(t.Context(), journal.InputLog))
	for m, err := range log.Read(t.Context(), journal.InputLog, 0, end.Seq) {
		inputs = chain.Input(inputs, Must(m, err).Message)
		for _, d := range a.Step(m.Decode()) {
			var record journal.Record
			record, value = journal.Seal(cluster, d, allocator.Rules, value, inputs)
			decisions, records = append(decisions, d), append(records, record)
		}
	}
	return decisions, records
}

// Verify checks that the decision log matches a replay of the inputs, byte for byte and chain included, and has exactly the
// given number of foreign messages. Every decision up to the input decided must be there. It returns the decisions found.
func Verify(t testing.TB, log *journal.Journal, cluster events.Cluster, decided uint64, foreign int) []events.Decision {
	t.Helper()
	end := Must(log.End(t.Context(), journal.DecisionLog))
	decisions, want := Replay(t, log, cluster)
	n := 0
	for got, err := range log.Read(t.Context(), journal.DecisionLog, 0, end.Seq) {
		got = Must(got, err)
		if n < len(want) && got.Chain == want[n].Chain && got.Subject == want[n].Subject && bytes.Equal(got.Data, want[n].Data) {
			n++
		} else {
			foreign--
		}
		if foreign < 0 {
			t.Fatalf("message %d, on %s, is not decision %d of a replay: %q", got.Seq, got.Subject, n+1, got.Data)
		}
	}
	if n < len(decisions) && decisions[n].Cause <= decided {
		t.Fatalf("the log lacks decision %d, of input %d", n+1, decisions[n].Cause)
	}
	if foreign > 0 {
		t.Fatalf("the log lacks %d foreign messages", foreign)
	}
	return decisions[:n]
}
