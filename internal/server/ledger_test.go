package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/ledger"
	"github.com/allot/allot/test/journaltest"
)

// verifyLedger compares what is served, on NATS and HTTP, with a ledger of the inputs decided afresh.
func (s *served) verifyLedger(through uint64) {
	s.t.Helper()
	s.settle()
	at := events.AfterInput(through)
	for url, c := range map[string]struct {
		query  events.Query
		ledger *ledger.Ledger
	}{
		"usage?since=1h":            {&events.UsageQuery{Since: 3600e9}, must(ledger.OfUsage())},
		"history?request=joe/first": {&events.HistoryQuery{Request: "joe/first"}, must(ledger.OfRequest("joe/first"))},
		"allocations?from=1":        {&events.AllocationsQuery{From: 1}, must(ledger.OfAllocations())},
		"requests?state=finished":   {&events.RequestsQuery{State: events.PhaseFinished}, must(ledger.OfFinished())},
		"request?request=joe/first": {&events.RequestQuery{Request: "joe/first"}, must(ledger.OfUsage())},
		"demand?limit=5":            {&events.DemandQuery{Limit: 5}, must(ledger.OfUsage())},
	} {
		state := allocator.New()
		for m, err := range s.log.Inputs(s.t.Context(), journal.Position{}) {
			if must(m, err).Seq <= through {
				must(0, c.ledger.Record(state.Step(m.Decode())))
			}
		}
		afresh := projector.Offline(state)
		afresh.SetLedger(c.ledger)
		want := string(must(json.Marshal(must(afresh.As("").Ask(s.t.Context(), c.query)))))
		c.ledger.Close()
		if got := string(must(json.Marshal(s.ask(events.WithWhen(c.query, at))))); got != want {
			s.t.Errorf("%s on NATS:\n got %s\nwant %s", url, got, want)
		}
		if status, got := s.get(fmt.Sprintf("/api/v1/%s&at=%s", url, at)); status != http.StatusOK || got != want+"\n" {
			s.t.Errorf("%s on HTTP: %d\n got %s\nwant %s", url, status, got, want)
		}
	}
}

func TestHistoryAndUsageOutliveTheirFolderAndNotTheirLog(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	begin := func(seed uint64) *served {
		s := serve(t, options)
		s.send("joe", journaltest.Request("first", 1+int(seed)))
		s.sendRandom(seed, 100)
		return s
	}
	s := begin(1)
	early := s.last
	s.verifyLedger(early)
	s.send("", &events.Tick{Mark: true})
	s.send("joe", &events.Cancel{Request: "joe/first"})
	s.settle()
	if story := s.ask(&events.HistoryQuery{Request: "joe/first"}).(*events.HistoryReply); story.Outcome != events.OutcomeCancelled {
		t.Errorf("just after a cancel: got %+v", story.Story)
	}
	s.close()

	for _, deleted := range []string{"nothing", "history"} {
		must(0, os.RemoveAll(filepath.Join(options.DataDir, deleted)))
		s = serve(t, options)
		s.sendRandom(2, 20)
		s.verifyLedger(s.last)
		s.verifyLedger(early)
		s.close()
	}

	must(0, os.RemoveAll(filepath.Join(options.DataDir, "jetstream")))
	s = begin(3)
	s.verifyLedger(s.last)
}
