package server_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/server/filestore"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/test/journaltest"
)

// storeAt adds an input to the files of a broker that has stopped, as if its clock had been wrong.
func storeAt(dir string, stamp time.Time, sender string, body events.Body) (seq uint64) {
	stream := filestore.Open(dir, cluster.InputStream())
	block := must(must(stream.Blocks())[0].Read(nil))
	for part := range block.Parts() {
		seq = part.Record.Seq() + 1
	}
	record := block.Message(seq, stamp.UnixNano(), cluster.InputSubject(body.Kind(), sender), events.Encode(body))
	must(0, os.WriteFile(block.Path(), slices.Concat(block.Data, record), 0o600))
	must(0, stream.DropIndex())
	return seq
}

func TestTimersRunAfterAStampAYearAheadAndStatusSaysSo(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	dir := write(t).dir
	wrong := storeAt(dir, time.Now().Add(year), "ann", journaltest.Request("early", 1))
	for _, id := range []string{"first", "restarted"} {
		s := serve(t, optionsFor(dir))
		request := &events.Request{ID: id, Resources: events.Resources{"fpga": events.Unit}, MaxWait: new(events.Duration(300 * time.Millisecond))}
		s.send("ann", request)
		s.settle()
		eventually(t, "the request times out", func() bool {
			return s.ask(&events.WhyQuery{Request: events.NewRequestID("ann", id)}).(*events.WhyReply).Outcome == events.OutcomeTimedOut
		})
		status := s.status()
		if c := status.Clock; c == nil || c.Input != wrong+1 || (year-time.Duration(c.AheadMillis)*time.Millisecond).Abs() > time.Hour {
			t.Errorf("input %d was stamped a year ahead, and status says %+v", wrong, c)
		}
		if said := text.Status(&status, events.Time(time.Now().UnixMilli())); !strings.Contains(said, "the broker's clock went back") {
			t.Errorf("status says:\n%s", said)
		}
		s.audit()
		s.close()
	}
}
