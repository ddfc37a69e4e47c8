package lease

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

func must[T any](value T, err error) T { return journaltest.Must(value, err) }

// servers returns a function that opens the lease for one of a cluster's servers. Each reports the length of its name as its progress.
func servers(t *testing.T) func(name string, duration time.Duration) *Lease {
	t.Parallel()
	log := must(journal.Create(t.Context(), brokertest.Start(t), events.DefaultCluster, 0, ""))
	for range 10 {
		must(log.Send(t.Context(), "", &events.Tick{}))
	}
	return func(name string, duration time.Duration) *Lease {
		return must(Open(t.Context(), Options{
			Log: log, Duration: duration, Identity: name, Logger: slog.New(slog.DiscardHandler), OnProgress: func(journal.Goal) {}, OnRenewFailure: func() {},
			Describe: func() (events.Server, journal.Goal) {
				return events.Server{Name: name}, journal.Goal{Decided: uint64(len(name))}
			},
		}))
	}
}

func wantTaken(t *testing.T, l *Lease, v *observation, want bool) {
	t.Helper()
	if got := must(l.try(t.Context(), v)); got != want {
		t.Fatalf("%s took the lease: %t, want %t", l.options.Identity, got, want)
	}
}

func TestAReleasedLeaseGoesAtOnceWithItsProgress(t *testing.T) {
	start := servers(t)
	first, second := start("first", time.Hour), start("b", time.Hour)
	var heard journal.Goal
	second.options.OnProgress = func(goal journal.Goal) { heard = goal }
	var v observation
	wantTaken(t, first, &observation{}, true)
	wantTaken(t, second, &v, false)
	if heard.Decided != 0 {
		t.Error("a note that may be of other logs was believed")
	}
	must(0, first.Release(t.Context()))
	wantTaken(t, second, &v, true)
	if heard.Decided != uint64(len("first")) {
		t.Errorf("the new holder heard %+v", heard)
	}
	must(0, first.Release(t.Context()))
	wantTaken(t, start("c", time.Hour), &observation{}, false)
}

func TestASilentHolderIsReplacedAndFindsOut(t *testing.T) {
	start := servers(t)
	a, b := start("a", MinDuration), start("b", MinDuration)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	began := time.Now()
	must(0, errors.Join(a.Acquire(ctx), b.Acquire(ctx)))
	if waited := time.Since(began); waited < MinDuration {
		t.Errorf("the lease was taken after %v", waited)
	}
	if err := a.Hold(ctx); !errors.Is(err, ErrLost) {
		t.Errorf("the old holder got %v", err)
	}
}

func TestTheLongerOfTwoTermsCounts(t *testing.T) {
	start := servers(t)
	wantTaken(t, start("a", time.Hour), &observation{}, true)
	hasty, v := start("b", MinDuration), &observation{}
	wantTaken(t, hasty, v, false)
	v.unchanged = time.Minute
	wantTaken(t, hasty, v, false)
	v.unchanged = time.Hour
	wantTaken(t, hasty, v, true)
}

func TestOnlyANewProcessReclaimsTheLeaseOfItsHome(t *testing.T) {
	start := servers(t)
	old := start("a", time.Hour)
	wantTaken(t, old, &observation{}, true)
	wantTaken(t, start("a", time.Hour), &observation{}, true)
	wantTaken(t, old, &observation{}, false)
}

func TestARenewalThatWasNotAcknowledgedCostsNothing(t *testing.T) {
	a := servers(t)("a", time.Hour)
	wantTaken(t, a, &observation{}, true)
	known := a.revision
	must(0, a.renew(t.Context(), false))
	a.revision = known
	if err := a.renew(t.Context(), false); err != nil {
		t.Error(err)
	}
}

func TestOnlyTimeSpentLookingCounts(t *testing.T) {
	v := observation{maxGap: time.Second}
	at := time.Now()
	v.add(5, at)
	v.add(5, at.Add(time.Hour))
	if v.unchanged > time.Second {
		t.Errorf("an hour without a look counts for %v", v.unchanged)
	}
	if v.add(4, at.Add(time.Hour+pollPeriod)) || v.unchanged == 0 {
		t.Error("a replica that is behind passes for a renewal")
	}
	if !v.add(6, at.Add(2*time.Hour)) || v.unchanged != 0 {
		t.Error("a renewal went unnoticed")
	}
}

func TestAcksOverTheLeaseNeitherFreeItNorKeepIt(t *testing.T) {
	start := servers(t)
	a, b, v := start("a", time.Hour), start("b", time.Hour), &observation{}
	var heard journal.Goal
	b.options.OnProgress = func(goal journal.Goal) { heard = goal }
	overwrite := func() { must(a.bucket.Put(t.Context(), leaseKey, []byte(`{"stream":"ALLOT_IN","seq":1}`))) }
	wantTaken(t, a, &observation{}, true)
	overwrite()
	wantTaken(t, b, v, false)
	must(0, a.renew(t.Context(), false))
	overwrite()
	wantTaken(t, b, v, false)
	if heard.Decided == 0 {
		t.Error("a renewal went unnoticed")
	}
	if roster := must(b.Roster(t.Context(), now())); roster.Active == nil || roster.Active.Name != "a" {
		t.Errorf("the roster is %+v", roster)
	}
	v.unchanged = time.Hour
	overwrite()
	wantTaken(t, b, v, true)
	overwrite()
	if err := a.renew(t.Context(), false); !errors.Is(err, ErrLost) {
		t.Errorf("the old holder got %v", err)
	}
}

func TestTheRosterIsFoundAmongAnyNumberOfKeys(t *testing.T) {
	start := servers(t)
	a, b := start("a", time.Hour), start("b", time.Hour)
	for i := range 2 * maxStandbys {
		must(a.bucket.Put(t.Context(), fmt.Sprint(standbyPrefix, i), nil))
	}
	wantTaken(t, a, &observation{}, true)
	must(b.bucket.Put(t.Context(), b.standbyKey(), b.ownRecord(now(), false).encode()))
	if roster := must(a.Roster(t.Context(), now())); roster.Active == nil || len(roster.Standbys) != 1 {
		t.Errorf("the roster is %+v", roster)
	}
	if entries := must(a.options.Log.Entries(t.Context(), a.bucket, maxStandbys, ">")); len(entries) != maxStandbys {
		t.Errorf("%d keys were read", len(entries))
	}
}

func TestProgressPastTheLogsIsNotBelieved(t *testing.T) {
	start := servers(t)
	a, b, v := start("further than the log goes", time.Hour), start("b", time.Hour), &observation{}
	b.options.OnProgress = func(goal journal.Goal) { t.Errorf("it believed %+v", goal) }
	wantTaken(t, a, &observation{}, true)
	wantTaken(t, b, v, false)
	must(0, a.renew(t.Context(), false))
	wantTaken(t, b, v, false)
}
