package ledger_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
	"github.com/allot/allot/snapshot/kv"
	"github.com/allot/allot/test/journaltest"
)

var quiet = slog.New(slog.DiscardHandler)

func isUnavailable(err error) bool {
	refusal, ok := errors.AsType[*events.Error](err)
	return ok && refusal.Code == events.CodeUnavailable
}

// verify asks for all usage. Like a client, it retries while the ledger is unavailable.
func (r *run) verify(t *testing.T, l *ledger.Ledger) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	reply, err := views(l, r.state).Usage(ctx, events.UsageQuery{})
	for isUnavailable(err) && ctx.Err() == nil {
		reply, err = views(l, r.state).Usage(ctx, events.UsageQuery{})
	}
	want := sumOverlaps(r.decisions, 0, r.state.Position().Time, "")
	if diff := cmp.Diff(want, sumsOf(must(reply, err))); diff != "" || len(want) == 0 {
		t.Fatalf("%d sums (-want +got):\n%s", len(want), diff)
	}
}

// busyRun has jobs that each run for a second, of many users.
func busyRun(jobs int, start events.Time) *run {
	r := newRun()
	decide := func(at events.Time, sender string, body events.Body) {
		subject := events.DefaultCluster.InputSubject(body.Kind(), sender)
		m := events.Message{Seq: r.state.Position().Seq + 1, Time: at, Subject: subject, Data: events.Encode(body)}
		r.decisions = append(r.decisions, r.state.Step(m.Decode())...)
	}
	decide(start, "n1", journaltest.Node(4))
	for i := range jobs {
		user, at := fmt.Sprint("u", i%100), start+events.Time(1000*i)
		decide(at, user, journaltest.Request(fmt.Sprint(i), 1))
		decide(at+1000, "n1", &events.Complete{Allocation: events.NewRequestID(user, fmt.Sprint(i)).Allocation(0)})
	}
	return r
}

// edit changes a closed store, and flushes the change to sstables.
func edit(dir string, change func(*pebble.DB) error) error {
	db := must(pebble.Open(dir, kv.Options("test", quiet)))
	return errors.Join(change(db), db.Flush(), db.Close())
}

func eachFile(dir, pattern string, change func(data []byte) []byte) error {
	err := edit(dir, func(*pebble.DB) error { return nil })
	for _, path := range must(filepath.Glob(filepath.Join(dir, pattern))) {
		err = errors.Join(err, os.WriteFile(path, change(must(os.ReadFile(path))), 0o600))
	}
	return err
}

func TestFollowingResumesOrStartsOver(t *testing.T) {
	for name, c := range map[string]struct {
		first   *run
		between func(dir string) error
		resumes bool
	}{
		"restart":      {busyRun(200, 1), func(string) error { return nil }, true},
		"deleted":      {busyRun(200, 1), os.RemoveAll, false},
		"another log":  {busyRun(200, 2), func(string) error { return nil }, false},
		"a longer log": {busyRun(600, 1), func(string) error { return nil }, false},
		"another version": {busyRun(200, 1), func(dir string) error {
			return edit(dir, func(db *pebble.DB) error {
				return errors.Join(db.DeleteRange([]byte{0}, []byte{255}, nil), db.Set([]byte{1, 'c'}, nil, nil))
			})
		}, false},
		"no manifest": {busyRun(200, 1), func(dir string) error {
			return eachFile(dir, "MANIFEST-*", func([]byte) []byte { return []byte("nonsense") })
		}, false},
		"damaged tables": {busyRun(200, 1), func(dir string) error {
			return eachFile(dir, "*.sst", func(data []byte) []byte {
				copy(data[len(data)/2:], bytes.Repeat([]byte{7}, len(data)*9/20))
				return data
			})
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			l, stop := c.first.follow(t, dir)
			c.first.verify(t, l)
			stop()
			if err := c.between(dir); err != nil {
				t.Fatal(err)
			}
			r := busyRun(400, 1)
			l, stop = r.follow(t, dir)
			r.verify(t, l)
			stop()
			if resumed := !slices.Contains(r.starts, 0); resumed != c.resumes {
				t.Errorf("it read on from %v", r.starts)
			}
		})
	}
}

func TestAFolderThatIsDeletedInUseComesBack(t *testing.T) {
	r, dir := busyRun(100, 1), filepath.Join(t.TempDir(), "store")
	l, _ := r.follow(t, dir)
	r.verify(t, l)
	if err := os.Rename(dir, dir+".gone"); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); len(must(filepath.Glob(dir))) == 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the folder was not made again")
		}
	}
	r.verify(t, l)
}

func TestAReaderIsNeverGivenLessThanItsMoment(t *testing.T) {
	l := ledger.New(t.TempDir(), quiet)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := views(l, busyRun(1, 1).state).Usage(ctx, events.UsageQuery{}); !isUnavailable(err) || !strings.Contains(err.Error(), "0 of 5") {
		t.Errorf("behind the log: got %v", err)
	}
	if reply := must(views(l, allocator.New()).Usage(ctx, events.UsageQuery{})); len(reply.Usage) != 0 {
		t.Errorf("of an empty log: got %+v", reply)
	}
}

// BenchmarkLedger shows that a query costs about the same on a log that is a hundred times as long.
func BenchmarkLedger(b *testing.B) {
	for _, jobs := range []int{2_500, 250_000} {
		r := busyRun(jobs, 1)
		r.batch = events.MaxPageRows
		began := time.Now()
		l, stop := r.follow(b, b.TempDir())
		v, usage := views(l, r.state), events.UsageQuery{From: events.Time(250 * jobs), To: events.Time(750 * jobs)}
		must(v.Usage(b.Context(), usage))
		built := float64(len(r.decisions)) / time.Since(began).Seconds()
		b.Run(fmt.Sprintf("usage/decisions=%d", len(r.decisions)), func(b *testing.B) {
			for b.Loop() {
				must(v.Usage(b.Context(), usage))
			}
			b.ReportMetric(built, "built-decisions/s")
		})
		b.Run(fmt.Sprintf("history/decisions=%d", len(r.decisions)), func(b *testing.B) {
			for b.Loop() {
				must(v.History(b.Context(), events.HistoryQuery{Request: "u0/1000"}))
			}
		})
		stop()
	}
}
