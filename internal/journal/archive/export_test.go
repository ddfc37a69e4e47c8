package archive_test

import (
	"strings"
	"testing"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/archive"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

// The decisions are stored one by one, as a server that lags behind its inputs stores them.
func TestExportEndsAtTheLastWholeStep(t *testing.T) {
	ctx, conn := t.Context(), brokertest.Start(t)
	log := must(journal.Create(ctx, conn, events.DefaultCluster, 0, ""))
	beat := &events.Heartbeat{}
	for _, body := range []events.Body{journaltest.Node(4), beat, journaltest.Request("a", 2), beat, beat, journaltest.Request("b", 1), beat} {
		must(log.Send(ctx, "n1", body))
	}
	if _, _, err := archive.Export(ctx, t.TempDir(), log); err == nil || !strings.Contains(err.Error(), "decided nothing") {
		t.Errorf("with no decisions: %v", err)
	}
	_, records := journaltest.Replay(t, log, events.DefaultCluster)
	for stored, want := range []struct{ input, n uint64 }{{2, 1}, {2, 1}, {2, 1}, {5, 4}, {5, 4}, {7, 6}} {
		must(log.Append(ctx, uint64(stored), records[stored:stored+1]))
		dir := t.TempDir()
		_, _, err := archive.Export(ctx, dir, log)
		if report := must(auditFolder(t, dir)); err != nil || report.Decided != want.input || report.Head.N != want.n {
			t.Errorf("with %d decisions stored: got %+v and %v, want %+v", stored+1, report, err, want)
		}
	}
}

func TestExportOfTrimmedLogs(t *testing.T) {
	ctx, l := t.Context(), newLogs(t, 1)
	export := func() string {
		dir := t.TempDir()
		_, _, err := archive.Export(ctx, dir, l.Journal)
		return must(dir, err)
	}
	whole := must(auditFolder(t, export()))
	must(0, l.Share(ctx, l.cuts[1]))
	must(0, l.Share(ctx, l.cuts[3]))
	must(0, l.Trim(ctx, l.cuts[1].Position))
	if got := must(auditFolder(t, export())); whole.Decided != 100 || got.Head != whole.Head || got.Opening.Head != l.head(1) || got.Decided != 100-22 {
		t.Errorf("got %+v, and before the trim %+v", got, whole)
	}
}

func TestExportOfLogsTrimmedToTheirEnd(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	inputs := []events.Message{{Subject: "allot.in.heartbeat.n1", Data: events.Encode(journaltest.Node(4))}}
	log, checkpoints := journaltest.Fill(t, brokertest.Start(t), append(inputs, events.Message{Subject: "allot.in.request.joe", Data: []byte("{}")}), 2)
	must(0, log.Share(ctx, checkpoints[0]))
	must(0, log.Trim(ctx, checkpoints[0].Position))
	_, _, err := archive.Export(ctx, dir, log)
	if got := must(auditFolder(t, must(dir, err))); got.Opening.Input != 2 || got.Head != got.Opening.Head || got.Decided != 0 {
		t.Errorf("got %+v", got)
	}
}
