package processor

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/journal"
)

// The longest that a call takes to time out.
const maxTimeout = time.Second

// A phase is the nanosecond, within each microsecond, at which one activity wakes. No two wake
// together, so Go's scheduler cannot affect the order of events.
type phase time.Duration

// The first processor's phases. After them come the second processor's, the driver's, and one for each late write.
const (
	deciding phase = iota
	ticking
	readingInputs
	phasesPerProcessor

	driving    = processorCount * phasesPerProcessor
	firstLate  = driving + 1
	phaseCount = phase(time.Microsecond)
)

// after returns the time until the phase's first occurrence that is more than d away.
func (l phase) after(d time.Duration) time.Duration {
	return time.Until(time.Now().Add(d).Truncate(time.Microsecond).Add(time.Microsecond + time.Duration(l)))
}

// link is one processor's slow and faulty connection to the log.
type link struct {
	*simulation
	firstPhase phase
}

// dice returns a generator that depends only on the seed, the phase and the time, and not on the order of calls.
func (l link) dice(on phase) *rand.Rand {
	return rand.New(rand.NewPCG(l.seed*uint64(phaseCount)+uint64(l.firstPhase+on), uint64(time.Now().UnixNano())))
}

// span returns a time up to a limit. It skips the first two rolls, which may have just chosen a fault.
func (l link) span(on phase, limit time.Duration) time.Duration {
	dice := l.dice(on)
	dice.Uint64()
	dice.Uint64()
	return time.Duration(dice.Int64N(int64(limit)))
}

// wait lets some time pass, up to a limit.
func (l link) wait(ctx context.Context, on phase, limit time.Duration) error {
	_ = ctxutil.Sleep(ctx, (l.firstPhase + on).after(l.span(on, limit)))
	return ctx.Err()
}

// draw returns one of the faults, or more often none.
func (l link) draw(on phase, rarity int, faults ...fault) fault {
	dice := l.dice(on)
	if l.calm.Load() || dice.IntN(100*rarity) >= l.faultPercent {
		return noFault
	}
	return faults[dice.IntN(len(faults))]
}

func (l link) timeOut(ctx context.Context, on phase) error {
	return errors.Join(context.DeadlineExceeded, l.wait(ctx, on, maxTimeout))
}

// write carries a write to the log, and its answer back. It may fail in either direction.
func (l link) write(ctx context.Context, on phase, store func() error) error {
	if err := l.wait(ctx, on, l.latency); err != nil {
		return err
	}
	f := l.draw(on, 1, writeLost, writeLate, ackLost)
	switch f {
	case noFault:
		err := store()
		return errors.Join(err, l.wait(ctx, on, l.latency))
	case writeLost:
		l.count(f)
	case ackLost:
		if store() == nil {
			l.count(f)
		}
	case writeLate: // may outlive the call, and the processor
		own := firstLate + phase(l.lateWrites.Add(1))%(phaseCount-firstLate)
		time.AfterFunc(own.after(l.span(on, 3*maxTimeout/2)), func() {
			if store() == nil {
				l.count(writeLate)
			} else {
				l.count(lateWriteRefused)
			}
		})
	}
	return l.timeOut(ctx, on)
}

func (l link) Append(ctx context.Context, fence uint64, records []journal.Record) (int, error) {
	dice := l.dice(deciding)
	cut := len(records) > 1 && dice.IntN(2) == 0 && !l.calm.Load()
	if cut {
		records = records[:1+dice.IntN(len(records)-1)]
	}
	records = slices.Clone(records)
	err := l.write(ctx, deciding, func() error {
		err := l.log.commit(fence, records)
		switch {
		case err == nil && cut:
			l.count(batchCut)
		case err != nil && l.lastWriter.Load() != int64(l.firstPhase):
			l.count(fencedByRival)
		}
		if err == nil {
			l.lastWriter.Store(int64(l.firstPhase))
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(records), nil
}

func (l link) Send(ctx context.Context, sender string, body events.Body) (uint64, error) {
	stored := make(chan uint64, 1)
	err := l.write(ctx, ticking, func() error {
		seq, err := l.log.publish(cluster.InputSubject(body.Kind(), sender), events.Encode(body))
		stored <- seq
		if err == nil {
			l.count(ownTick)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return <-stored, nil
}

func (l link) End(ctx context.Context, which journal.Stream) (journal.End, error) {
	on := deciding
	if which == journal.InputLog {
		on = ticking // recovery asks too, but two questions at once change nothing
	}
	if err := l.wait(ctx, on, l.latency); err != nil {
		return journal.End{}, err
	}
	if l.draw(on, 10, endFailed) != noFault {
		l.count(endFailed)
		return journal.End{}, l.timeOut(ctx, on)
	}
	end := must(l.log.End(ctx, which))
	return end, l.wait(ctx, on, l.latency)
}

// Read hands over each record at an instant of its own, so that the processor's batches do not depend on a race.
func (l link) Read(ctx context.Context, which journal.Stream, after, through uint64) iter.Seq2[journal.Record, error] {
	on := deciding
	if which == journal.InputLog {
		on = readingInputs
	}
	return func(yield func(journal.Record, error) bool) {
		// Closing takes time too, so that a decider's last report and its end are at different instants.
		defer l.wait(context.WithoutCancel(ctx), on, l.latency) //nolint:errcheck // the context is never done
		for record, err := range l.log.Read(ctx, which, after, through) {
			if err == nil {
				err = l.wait(ctx, on, l.latency/20)
			}
			if err == nil && l.draw(on, 100, readBroken) != noFault {
				l.count(readBroken)
				err = l.timeOut(ctx, on)
			}
			if err != nil {
				if yield(journal.Record{}, err) && through == journal.Forever {
					<-ctx.Done()
				}
				return
			}
			if !yield(record, nil) {
				return
			}
		}
	}
}

// restore returns an empty state, or a checkpoint taken at any earlier step.
func (l link) restore(ctx context.Context) (*allocator.Allocator, journal.Position, error) {
	a, at := allocator.New(), journal.Position{}
	if err := l.wait(ctx, deciding, l.latency); err != nil {
		return nil, at, err
	}
	c, dice := l.log.Load(), l.dice(deciding)
	if last := c.lastDecision(); last.N > 0 && !last.Last {
		l.count(startInMidStep)
	}
	if dice.IntN(2) == 0 {
		if len(c.written) > 0 {
			l.count(startWithoutCheckpoint)
		}
		return a, at, nil
	}
	steps := journal.NewStepReader(ctx, &l.log, at)
	defer steps.Close()
	err := steps.Advance(journal.Goal{Stored: dice.Uint64N(c.end(journal.DecisionLog) + 1)}, func(step journal.Step) {
		a.Follow(step.Input, step.Decisions, step.Rules)
		at = step.After
	})
	if err != nil {
		return nil, at, err
	}
	if at.N > 0 {
		l.count(startFromCheckpoint)
	}
	a, err = allocator.Restore(a.Image())
	return a, at, err
}
