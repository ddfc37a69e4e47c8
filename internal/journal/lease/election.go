package lease

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/journal"
)

// observation is what a standby has seen of the lease's revision.
type observation struct {
	revision uint64
	lastRead time.Time
	// unchanged is how long the revision has stayed the same. An outage does not count, since the holder may have been unable to renew.
	unchanged time.Duration
	// maxGap is the most that the time between two reads can count for. It allows for a few reads going to a NATS server that hangs.
	maxGap time.Duration
}

// add records a read, and reports whether the lease was renewed since the previous one.
func (seen *observation) add(revision uint64, at time.Time) (renewed bool) {
	first := seen.lastRead.IsZero()
	// A replica that is behind may answer with an older revision, which is no sign of life.
	renewed = revision > seen.revision
	if renewed || revision == 0 {
		seen.revision, seen.unchanged = revision, 0
	} else {
		seen.unchanged += min(at.Sub(seen.lastRead), seen.maxGap)
	}
	seen.lastRead = at
	return renewed && !first
}

// Acquire stands by until this server holds the lease, or the context is done.
func (l *Lease) Acquire(ctx context.Context) error {
	polls := time.NewTicker(pollPeriod)
	defer polls.Stop()
	seen := observation{maxGap: min(callTimeout+2*pollPeriod, l.options.Duration/4)}
	var standingBy func()
	for {
		taken, err := l.try(ctx, &seen)
		l.recordOutcome(ctx, err)
		if taken {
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

func (l *Lease) try(ctx context.Context, seen *observation) (taken bool, err error) {
	current, err := l.read(ctx)
	if err != nil {
		return false, err
	}
	// Trust only a renewal that this server saw happen. An older record may describe logs that have since been restored or recreated.
	if seen.add(current.revision, time.Now()) && current.Session != "" {
		if goal := (journal.Goal{Stored: current.Stored, Decided: current.Decided}); !l.options.Log.FallsShortOf(ctx, goal) {
			l.options.OnProgress(goal)
		}
	}
	if !l.mayTake(current, seen.unchanged) {
		if l.starting {
			l.options.Logger.Info("standing by", "active", current.Server.Name)
		}
		l.starting = false
		return false, nil
	}
	return l.take(ctx, current)
}

func (l *Lease) mayTake(current record, unchanged time.Duration) bool {
	// A server that released the lease gives the others one duration to take it.
	if current.Session == l.session && current.Released {
		return unchanged >= l.options.Duration
	}
	vacant := current.Session == "" && !current.overwritten || current.Released
	ours := current.Session == l.session || l.starting && (l.options.TakeAtStart || current.Identity == l.options.Identity)
	// The holder may have a longer duration, and so renew less often.
	return vacant || ours || unchanged >= max(l.options.Duration, time.Duration(current.DurationMs)*time.Millisecond)
}

func (l *Lease) take(ctx context.Context, current record) (taken bool, err error) {
	l.since = now()
	switch err := l.write(ctx, current, false); {
	case isConflict(err):
		return false, nil
	case err != nil:
		return false, err
	}
	l.starting = false
	return true, nil
}

// announce keeps writing this server's standby key, for the roster, until stop is called.
func (l *Lease) announce(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var announcing sync.WaitGroup
	announcing.Go(func() {
		for since, ticker := now(), time.Tick(l.renewPeriod()); ctx.Err() == nil; {
			brief, cancel := context.WithTimeout(ctx, callTimeout)
			_, _ = l.bucket.Put(brief, l.standbyKey(), l.ownRecord(since, false).encode())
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
		_ = l.bucket.Delete(brief, l.standbyKey()) // if this fails, the key goes stale within one duration
	}
}

// Hold renews a lease that has been acquired, until the context is done or it is lost.
func (l *Lease) Hold(ctx context.Context) error {
	return ctxutil.Every(ctx, l.renewPeriod(), func() error {
		err := l.renew(ctx, false)
		if errors.Is(err, ErrLost) {
			return err
		}
		l.recordOutcome(ctx, err)
		if err != nil {
			l.options.OnRenewFailure()
		}
		return nil
	})
}

// Release lets a standby take over at once. It does nothing if another server holds the lease.
func (l *Lease) Release(ctx context.Context) error {
	if err := l.renew(ctx, true); !errors.Is(err, ErrLost) {
		return err
	}
	return nil
}

func (l *Lease) renew(ctx context.Context, release bool) error {
	err := l.write(ctx, record{revision: l.revision}, release)
	if !isConflict(err) {
		return err
	}
	// The revision changed. That may be our own unacknowledged write, or a stored ack, so see who has the key.
	switch current, readErr := l.read(ctx); {
	case readErr != nil:
		return readErr
	case current.Session != "" && current.Session != l.session:
		return ErrLost
	default:
		return l.write(ctx, current, release)
	}
}
