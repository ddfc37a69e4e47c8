package journal_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/internal/journal"
)

func TestRepeatedForeignMessagesSwitchTheLogToSecretSubjects(t *testing.T) {
	l := newLogs(t)
	rival := must(journal.Create(t.Context(), l.conn, cluster, 0, ""))
	published := must(l.conn.SubscribeSync("allot.out.request.>"))
	records := l.decide("ann", "joe")
	for refusals := 0; ; refusals++ {
		fence := l.end()
		_, _ = l.conn.Request("allot.commit.cluster", nil, time.Minute) // in the end, nothing answers
		_, err := l.Append(t.Context(), fence, records)
		if err == nil {
			break
		}
		if !errors.Is(err, journal.ErrFenced) || refusals > 10 {
			t.Fatalf("after %d refusals: %v", refusals, err)
		}
	}
	if msg := must(published.NextMsg(time.Minute)); strings.Contains(msg.Header.Get("Nats-Subject"), "commit") {
		t.Errorf("a subscriber learns the secret from %v", msg.Header)
	}

	// Another writer learns the secret subjects, and is bound by the same fence.
	end := must(rival.End(t.Context(), journal.DecisionLog)).Seq
	if _, err := rival.Append(t.Context(), end-1, records); !errors.Is(err, journal.ErrFenced) {
		t.Errorf("behind the fence: %v", err)
	}
	must(rival.Append(t.Context(), end, records[1:]))
	l.Journal = must(journal.Create(t.Context(), l.conn, cluster, 0, ""))
	l.step(strings.Fields("a b c d e f g h i j")...) // an atomic batch
	if steps := must(l.advance(l.reader(journal.Position{}), l.input)); len(steps) != 2 || len(steps[0].Decisions) != 2 || len(steps[1].Decisions) != 10 {
		t.Errorf("the log has the steps %v", outline(steps))
	}
}
