package journal_test

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/test/brokertest"
)

func TestAnInputIsReadWhateverItsHeaders(t *testing.T) {
	t.Parallel()
	l, logged := newLogs(t), &strings.Builder{}
	l.SetLogger(slog.New(slog.NewTextHandler(logged, nil)))
	// With this, any replica answers a get, and puts its own headers among the sender's.
	config := must(l.js.Stream(t.Context(), cluster.InputStream())).CachedInfo().Config
	config.AllowDirect = true
	must(l.js.UpdateStream(t.Context(), config))
	raw := brokertest.Dial(t, l.conn.ConnectedAddr())
	for _, header := range brokertest.OddHeaders {
		for _, body := range [][]byte{nil, []byte("body")} {
			seq := raw.Store("allot.in.request.joe", header, body)
			if seq == 0 {
				continue
			}
			for record, err := range l.Read(t.Context(), journal.InputLog, seq-1, seq) {
				if err != nil || record.Seq != seq || record.Subject != "allot.in.request.joe" || !bytes.Equal(record.Data, body) {
					t.Errorf("%.80q with the body %q was read as %+v, %v", header, body, record, err)
				}
			}
		}
	}
	if logged.Len() > 0 {
		t.Errorf("the reader logged %s", logged)
	}
}

func TestALongRunOfStatusesCostsNoRestart(t *testing.T) {
	t.Parallel()
	const count = 10_000
	conn, logged := brokertest.Connect(t, brokertest.Outside(t, "jetstream {}").ClientURL()), &strings.Builder{}
	log, js := must(journal.Create(t.Context(), conn, cluster, 0, "")), must(jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(2*count)))
	log.SetLogger(slog.New(slog.NewTextHandler(logged, nil)))
	for i := range count {
		status := []string{"100", "404", "408", "409", "503"}[i%5]
		must(js.PublishMsgAsync(&nats.Msg{Subject: "allot.in.tick", Header: nats.Header{"Status": {status}, "Description": {"Consumer Deleted"}}}))
	}
	<-js.PublishAsyncComplete()
	read := 0
	for _, err := range log.Read(t.Context(), journal.InputLog, 0, count) {
		read += must(1, err)
	}
	if read != count || logged.Len() > 0 {
		t.Errorf("read %d of %d, and logged %q", read, count, logged)
	}
}

func TestAPageHasEveryDecisionWhateverLiesBetween(t *testing.T) {
	t.Parallel()
	l := newLogs(t)
	raw := brokertest.Dial(t, l.conn.ConnectedAddr())
	var want []uint64
	for _, header := range brokertest.OddHeaders {
		records := l.decide("joe")
		l.store(records...)
		raw.Store("allot.commit.request.joe", header, nil)
		raw.Store("allot.commit.request.joe", header, records[0].Data)
		want = append(want, l.n)
	}
	steps := must(l.advance(l.reader(journal.Position{}), l.input))
	at := steps[len(steps)-1].After
	for _, limit := range []int{1, 7, 1000} {
		var got []uint64
		for more := true; more; {
			page, next, err := l.Page(t.Context(), at, uint64(len(got)), "request.joe", limit)
			got, more = append(got, numbers(must(page, err))...), next
		}
		if !slices.Equal(got, want) {
			t.Errorf("pages of %d gave %v, want %v", limit, got, want)
		}
	}
}
