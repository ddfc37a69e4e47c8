package past

import (
	"context"
	"iter"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/snapshot"
)

// Log reads the two logs. [journal.Journal] implements it.
type Log interface {
	First(ctx context.Context, which journal.Stream) (uint64, error)
	End(ctx context.Context, which journal.Stream) (journal.End, error)
	Reread(ctx context.Context, from, known journal.Position) iter.Seq2[journal.Step, error]
}

// Options say where moments are rebuilt from. All are required.
type Options struct {
	Present     *projector.Projector
	Log         Log
	Checkpoints *snapshot.Store
	// Belongs reports whether a checkpoint was taken from the log.
	Belongs func(context.Context, snapshot.Header) (bool, error)
	// Fetch copies into Checkpoints the latest shared checkpoint whose input and time are accepted by includes.
	Fetch func(ctx context.Context, includes func(input uint64, at events.Time) bool) error
}

// Rebuilder rebuilds a server's earlier moments, one at a time, and caches the last few. It locks the
// live projector only to read its position or to clone it. It is safe for concurrent use.
type Rebuilder struct {
	options Options
	// rebuilding is a lock, taken while a moment is rebuilt. It is a channel so that a waiter can give up.
	rebuilding chan struct{}
	cache      cache
}

// NewRebuilder starts with an empty cache.
func NewRebuilder(options Options) *Rebuilder {
	return &Rebuilder{options: options, rebuilding: make(chan struct{}, 1)}
}

// Close waits for the current rebuild and blocks all later ones, so that the checkpoint store can be closed.
func (r *Rebuilder) Close() {
	r.rebuilding <- struct{}{}
	r.cache.clear()
}

// At implements [projector.Past].
func (r *Rebuilder) At(ctx context.Context, when events.When) (*projector.Projector, error) {
	view, err := r.at(ctx, newTarget(when))
	if err != nil && ctx.Err() != nil {
		err = &events.Error{Code: events.CodeUnavailable, Message: "at: the moment could not be rebuilt in time; ask again, and the work goes on from where it stopped"}
	}
	return view, err
}

func (r *Rebuilder) at(ctx context.Context, t target) (*projector.Projector, error) {
	last, err := r.await(ctx, t)
	if err != nil {
		return nil, err
	}
	if m := r.cache.nearest(t); m.answers(t, last) {
		return m.view, nil
	}
	select {
	case r.rebuilding <- struct{}{}:
		defer func() { <-r.rebuilding }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	m := r.cache.nearest(t) // the previous rebuild may have been for the same target
	if m.answers(t, last) {
		return m.view, nil
	}
	return r.rebuild(ctx, t, m)
}

// await blocks until the live projector has applied every input up to the target, and returns its last input.
func (r *Rebuilder) await(ctx context.Context, t target) (uint64, error) {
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
