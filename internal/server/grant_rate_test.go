package server_test

import (
	"slices"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

// decideWithDebt stores the decisions of a log's inputs, with a debt that it would take 200,000 decisions to run up.
func decideWithDebt(t *testing.T, log *journal.Journal, inputs uint64, debt time.Duration) {
	state, records := allocator.New(), []journal.Record{}
	var inputHash, head chain.Hash
	for input, err := range log.Read(t.Context(), journal.InputLog, 0, inputs) {
		inputHash = chain.Input(inputHash, must(input, err).Message)
		for _, d := range state.Step(input.Decode()) {
			if grant, ok := d.Fact.(*events.Allocated); ok && d.Last {
				grant.PacedTo = d.Time.Add(events.Duration(debt))
			}
			var record journal.Record
			record, head = journal.Seal(cluster, d, allocator.Rules, head, inputHash)
			records = append(records, record)
		}
	}
	must(log.Append(t.Context(), 0, records))
}

func TestTheClientCancelsAgainWhenItWasTooFast(t *testing.T) {
	t.Parallel()
	conn := brokertest.Start(t)
	log := must(journal.Create(t.Context(), conn, cluster, 0, ""))
	must(log.Send(t.Context(), "n1", journaltest.Node(100)))
	decideWithDebt(t, log, must(log.Send(t.Context(), "joe", journaltest.Request("wide", 100))), 48*time.Second)
	options, _ := peer(t, conn.ConnectedUrl(), "a", never)
	serve(t, options)
	joe := must(client.Connect(client.Options{Name: "joe", Server: conn.ConnectedUrl()}))
	defer joe.Close()
	if answer := must(joe.Cancel(t.Context(), "joe/wide")); len(answer.Decisions) != 101 {
		t.Errorf("the answer has %d decisions", len(answer.Decisions))
	}
	told := must(joe.Ask(t.Context(), &events.DecisionsQuery{Topic: "request"})).(*events.DecisionsReply).Decisions
	if !slices.ContainsFunc(told, func(d events.Decision) bool { return d.Fact.Kind() == events.KindRejected }) {
		t.Error("no cancellation was rejected")
	}
}
