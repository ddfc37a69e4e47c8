package past

import (
	"context"
	"iter"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/snapshot"
)

// Log is what a rewinder reads of the logs. A [journal.Journal] is one.
type Log interface {
	First(ctx context.Context, which journal.Stream) (uint64, error)
	End(ctx context.Context, which journal.Stream) (journal.End, error)
	Reread(ctx context.Context, from, known journal.Position) iter.Seq2[journal.Step, error]
}

// Options configure a [Rewinder]. All are required.
type Options struct {
	Present     *projector.Projector
	Log         Log
	Checkpoints *snapshot.Store
	// Belongs reports whether a checkpoint was taken from the log.
	Belongs func(context.Context, snapshot.Header) (bool, error)
	// Fetch adds to the checkpoints the nearest that another server has shared, for a moment that takes those up to some input and time.
	Fetch func(ctx context.Context, takes func(input uint64, at events.Time) bool) error
}

// Rewinder rebuilds a server's earlier moments, one at a time, and keeps the
// last few. It takes the present's lock only to read its position or to clone
// it. It is safe for concurrent use.
type Rewinder struct {
	options Options
	// turn is held while a moment is rebuilt.
	turn chan struct{}
	kept shelf
}

// NewRewinder returns a rewinder that holds no moment yet.
func NewRewinder(options Options) *Rewinder {
	return &Rewinder{options: options, turn: make(chan struct{}, 1)}
}

// Close waits for the rebuild under way and allows no other, so that the checkpoints can be closed.
func (r *Rewinder) Close() {
	r.turn <- struct{}{}
	r.kept.clear()
}

// At implements [projector.Past].
func (r *Rewinder) At(ctx context.Context, when events.When) (*projector.Projector, error) {
	view, err := r.at(ctx, newTarget(when))
	if err != nil && ctx.Err() != nil {
		err = &events.Error{Code: events.CodeUnavailable, Message: "at: the moment could not be rebuilt in time; ask again, and the work goes on from where it stopped"}
	}
	return view, err
}

func (r *Rewinder) at(ctx context.Context, t target) (*projector.Projector, error) {
	last, err := r.await(ctx, t)
	if err != nil {
		return nil, err
	}
	if m := r.kept.nearest(t); m.answers(t, last) {
		return m.view, nil
	}
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	m := r.kept.nearest(t) // whoever had the turn may have asked for the same
	if m.answers(t, last) {
		return m.view, nil
	}
	return r.rebuild(ctx, t, m)
}

// await returns once the present has taken in every input that the target does, and gives the present's last input.
func (r *Rewinder) await(ctx context.Context, t target) (uint64, error) {
	present := r.options.Present
	at := present.Moment()
	if t.passedBy(at) {
		return at.Seq, nil
	}
	end, err := r.options.Log.End(ctx, journal.InputLog)
	if err == nil {
		err = t.checkPassed(end.Seq, max(end.Time, at.Time))
	}
	for ; err == nil && at.Seq < end.Seq && !t.passedBy(at); at = present.Moment() {
		err = present.AwaitInput(ctx, at.Seq+1)
	}
	return at.Seq, err
}
