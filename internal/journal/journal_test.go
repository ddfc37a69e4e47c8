package journal_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
)

func TestOpenAndCreate(t *testing.T) {
	l := newLogs(t)
	if _, err := journal.Open(t.Context(), l.conn, "other", ""); !errors.Is(err, journal.ErrNoCluster) {
		t.Errorf("opening a cluster that was never served: %v", err)
	}
	config := must(l.js.Stream(t.Context(), cluster.InputStream())).CachedInfo().Config
	config.MaxBytes = 1 << 20
	must(l.js.UpdateStream(t.Context(), config))
	must(journal.Create(t.Context(), l.conn, cluster, 0, ""))
	if got := must(l.js.Stream(t.Context(), config.Name)).CachedInfo().Config.MaxBytes; got != config.MaxBytes {
		t.Errorf("the operator's limit became %d", got)
	}
	must(l.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "OTHER_IN", Subjects: []string{"orders.>"}}))
	if _, err := journal.Create(t.Context(), l.conn, "other", 0, ""); err == nil || !strings.Contains(err.Error(), "OTHER_IN: its subjects") {
		t.Errorf("taking over an unrelated stream: %v", err)
	}
}

func TestSubscribersNeverSeeWhatTheFenceRefused(t *testing.T) {
	l := newLogs(t)
	seen := must(l.conn.SubscribeSync(cluster.DecisionSubject(">")))
	l.addForeign("cluster")
	for _, count := range []int{1, 50} {
		records := l.decide(slices.Repeat([]string{"ann"}, count)...)
		if _, err := l.Append(t.Context(), l.end()-1, records); !errors.Is(err, journal.ErrFenced) {
			t.Fatalf("appending %d behind a stale fence: %v", count, err)
		}
		if stored, err := l.Append(t.Context(), l.end(), records); err != nil || stored != count {
			t.Fatalf("stored %d of %d: %v", stored, count, err)
		}
	}
	must(seen.NextMsgWithContext(t.Context())) // the foreign message
	for n := uint64(1); n <= l.n; n++ {
		msg := must(seen.NextMsgWithContext(t.Context()))
		if d := must(events.DecodeDecision(msg.Data)); d.N != n || msg.Subject != "allot.out.request.ann" {
			t.Fatalf("expected decision %d, and got %d on %s", n, d.N, msg.Subject)
		}
	}
}

func TestBatchesAreBoundedByBytes(t *testing.T) {
	l := newLogs(t)
	large := journal.Record{Message: events.Message{Subject: "allot.out.cluster", Data: make([]byte, 900<<10)}}
	records := slices.Repeat([]journal.Record{large}, 20)
	if stored := must(l.Append(t.Context(), 0, records)); stored < 2 || stored > 6 {
		t.Errorf("one batch took %d messages of 900 KiB", stored)
	}
}

func TestReadsInputsOfAnySizeAndSubject(t *testing.T) {
	l := newLogs(t)
	const count = 12
	for range count {
		must(l.js.Publish(t.Context(), "allot.in.request.\xffjoe", make([]byte, l.conn.MaxPayload())))
	}
	read := 0
	for m, err := range l.Inputs(t.Context(), journal.Position{}) {
		read++
		if err != nil || m.Subject != "allot.in.request.\uFFFDjoe" || int64(len(m.Data)) != l.conn.MaxPayload() {
			t.Fatalf("input %d: %d bytes on %q: %v", read, len(m.Data), m.Subject, err)
		}
	}
	if read != count {
		t.Errorf("read %d of %d inputs", read, count)
	}
}

func TestASlowReaderOfALongLogDropsNothing(t *testing.T) {
	l := newLogs(t)
	l.conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { t.Error(err) })
	const count = 12_000
	record := journal.Record{Message: events.Message{Subject: "allot.out.cluster", Data: make([]byte, 400)}}
	l.store(slices.Repeat([]journal.Record{record}, count)...)
	for record, err := range l.Read(t.Context(), journal.DecisionLog, 0, count) {
		if must(record, err).Seq%1024 < 4 {
			time.Sleep(10 * time.Millisecond) // lets the read-ahead fill
		}
	}
}

func TestAGapStopsARead(t *testing.T) {
	for seq := uint64(1); seq <= 3; seq++ {
		l := newLogs(t)
		for range 3 {
			l.step()
		}
		l.remove(cluster.InputStream(), seq)
		var last error
		for m, err := range l.Inputs(t.Context(), journal.Position{}) {
			last = err
			if m.Seq > seq {
				t.Errorf("read input %d past a gap at %d", m.Seq, seq)
			}
		}
		if !errors.Is(last, journal.ErrDamaged) {
			t.Errorf("with input %d deleted, the read ended with %v", seq, last)
		}
	}
}

func TestPagesSkipForeignMessagesAndStopAtThePosition(t *testing.T) {
	l := newLogs(t)
	var anns []uint64
	for i := range 12 {
		l.step("bob", "ann", "bob")
		anns = append(anns, l.n-1)
		if i%3 == 0 {
			l.addForeign("request.ann")
			l.lookalike(l.n+2, l.input)
		}
	}
	steps := must(l.advance(l.reader(journal.Position{}), 0))
	at := steps[len(steps)-1].After
	l.step("ann")

	for _, start := range []uint64{0, 7, at.N} {
		var got []uint64
		for after, more := start, true; more; {
			page, goesOn, err := l.Page(t.Context(), at, after, "request.ann", 5)
			if err != nil || len(page) > 5 {
				t.Fatalf("a page of %d: %v", len(page), err)
			}
			got, more = append(got, numbers(page)...), goesOn
			if more {
				after = got[len(got)-1]
			}
		}
		if want := slices.DeleteFunc(slices.Clone(anns), func(n uint64) bool { return n <= start }); !slices.Equal(got, want) {
			t.Errorf("after %d: got %v, want %v", start, got, want)
		}
	}
	if page, more, err := l.Page(t.Context(), at, 0, "veto.*", 5); len(page) > 0 || more || err != nil {
		t.Errorf("a topic with no decisions gave %v, %v, %v", page, more, err)
	}
}
