package lease

import (
	"context"
	"sync"
	"time"

	"github.com/allot/allot/internal/journal"
)

// vigil is what a standby has seen of the lease.
type vigil struct {
	revision uint64
	looked   time.Time
	// still is how long it has watched the revision stand. Time in which it could not look does not count, as the holder may not have been able to write.
	still time.Duration
	// longestGap between two looks that still counts lets a few of them go to a NATS server that hangs.
	longestGap time.Duration
}

// observe reports whether the lease has been written since the last look.
func (v *vigil) observe(revision uint64, at time.Time) (renewed bool) {
	first := v.looked.IsZero()
	// A replica that is behind may answer with an older revision, which is no sign of life.
	if renewed = revision > v.revision; renewed || revision == 0 {
		v.revision, v.still = revision, 0
	} else {
		v.still += min(at.Sub(v.looked), v.longestGap)
	}
	v.looked = at
	return renewed && !first
}

// Acquire stands by until this server holds the lease, or the context is done.
func (l *Lease) Acquire(ctx context.Context) error {
	polls := time.NewTicker(pollPeriod)
	defer polls.Stop()
	v := vigil{longestGap: min(callTimeout+2*pollPeriod, l.options.Term/4)}
	var standingBy func()
	for {
		taken, err := l.try(ctx, &v)
		if l.noteOutcome(ctx, err); taken {
			return nil
		}
		if standingBy == nil && err == nil {
			standingBy = l.announce(ctx)
			defer standingBy()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-polls.C:
		}
	}
}

func (l *Lease) try(ctx context.Context, v *vigil) (taken bool, err error) {
	current, err := l.read(ctx)
	if err != nil {
		return false, err
	}
	// What was there before the first look may speak of logs that have since been restored or made anew.
	if v.observe(current.revision, time.Now()) && current.Session != "" {
		if goal := (journal.Goal{Stored: current.Stored, Decided: current.Decided}); !l.options.Log.FallsShortOf(ctx, goal) {
			l.options.OnProgress(goal)
		}
	}
	if !l.mayTake(current, v.still) {
		if l.fresh {
			l.options.Logger.Info("standing by", "active", current.Server.Name)
		}
		l.fresh = false
		return false, nil
	}
	return l.take(ctx, current)
}

func (l *Lease) mayTake(current note, still time.Duration) bool {
	// One that has given the lease up leaves the others a term to take it.
	if current.Session == l.session && current.Released {
		return still >= l.options.Term
	}
	vacant := current.Session == "" && !current.overwritten || current.Released
	ours := current.Session == l.session || l.fresh && (l.options.Seize || current.Home == l.options.Home)
	// A holder renews as often as its own term calls for.
	return vacant || ours || still >= max(l.options.Term, time.Duration(current.TermMs)*time.Millisecond)
}

func (l *Lease) take(ctx context.Context, current note) (taken bool, err error) {
	l.since = now()
	switch err := l.write(ctx, current, false); {
	case overtaken(err):
		return false, nil
	case err != nil:
		return false, err
	}
	l.fresh = false
	return true, nil
}

// announce keeps a key that says that this server stands by, until stop is called. It is only for operators to see.
func (l *Lease) announce(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var announcing sync.WaitGroup
	announcing.Go(func() {
		for since, ticker := now(), time.Tick(l.renewPeriod()); ctx.Err() == nil; {
			brief, cancel := context.WithTimeout(ctx, callTimeout)
			_, _ = l.bucket.Put(brief, l.standbyKey(), l.ownNote(since, false).encode())
			cancel()
			select {
			case <-ctx.Done():
			case <-ticker:
			}
		}
	})
	return func() {
		cancel()
		announcing.Wait()
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), pollPeriod)
		defer cancel()
		_ = l.bucket.Delete(brief, l.standbyKey()) // failing that, it goes stale within a term
	}
}
