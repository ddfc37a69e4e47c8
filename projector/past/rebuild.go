package past

import (
	"cmp"
	"context"
	"errors"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/snapshot"
)

// CheckpointGap returns the most inputs and decisions allowed between two checkpoints, so that rebuilding a moment takes about a second. The
// gap grows in a large cluster, where restoring a checkpoint takes longer than that anyway. There, marks normally cause a checkpoint sooner.
func CheckpointGap(objects int) uint64 { return uint64(max(60_000, objects+objects/4)) }

// partial is a state that is being advanced to a target.
type partial struct {
	state *allocator.Allocator
	at    journal.Position
	// next is the first input past the target, with its time on the log's clock. It is nil until that input has been read.
	next *events.Input
}

func (d *partial) within(t target) bool {
	at := d.state.Position()
	return t.includes(at.Seq, at.Time)
}

// rebuild starts from the present, a checkpoint or the cached moment, whichever is nearest to the target.
func (r *Rebuilder) rebuild(ctx context.Context, t target, cached moment) (*projector.Projector, error) {
	if now := r.options.Present.Moment(); t.includes(now.Seq, now.Time) {
		var d partial
		d.state, d.at = r.options.Present.Clone()
		if d.within(t) {
			return r.freeze(d), nil
		}
	}
	if err := r.options.Fetch(ctx, t.includes); err != nil {
		return nil, err
	}
	if err := r.checkKept(ctx, t); err != nil {
		return nil, err
	}
	d, err := r.start(ctx, t, cached)
	if err != nil {
		return nil, err
	}
	err = r.follow(ctx, t, &d)
	if errors.Is(err, journal.ErrTrimmed) { // a trim happened after checkKept
		return nil, cmp.Or(r.checkKept(ctx, t), err)
	}
	if err != nil && (ctx.Err() == nil || d.at.Input == 0) {
		return nil, err
	}
	// If time ran out, the partial state is cached, so that the next attempt continues from it.
	return r.freeze(d), err
}

func (r *Rebuilder) freeze(d partial) *projector.Projector {
	view := r.options.Present.Frozen(d.state, d.at)
	r.cache.put(moment{view: view, at: view.Moment(), next: d.next})
	return view
}

func (r *Rebuilder) start(ctx context.Context, t target, cached moment) (d partial, err error) {
	store := r.options.Checkpoints
	last := r.options.Present.Moment().Seq
	if !t.byTime {
		last = t.seq
	}
	bound := store.Nearest(last, func(s snapshot.Summary) bool { return t.includes(s.Position.Input, s.Time) })
	// A checkpoint from another log can mislead Nearest, so each restored state is checked against the target.
	for ; cached.view == nil || bound > cached.at.Seq; bound = d.at.Input - 1 {
		d.state, d.at, err = store.Restore(bound, func(h snapshot.Header) (bool, error) { return r.options.Belongs(ctx, h) })
		if err == nil && d.at.Input < cached.at.Seq {
			break
		}
		if err != nil || d.at.Input == 0 || d.within(t) {
			return d, err
		}
	}
	d.state, d.at = cached.view.Clone()
	return d, nil
}

// follow applies the recorded steps up to the target.
func (r *Rebuilder) follow(ctx context.Context, t target, d *partial) error {
	if d.at.Input > 0 && t.endsAt(d.at.Input) {
		return nil
	}
	for step, err := range r.options.Log.Reread(ctx, d.at, r.options.Present.Position()) {
		in := step.Input
		in.Time = d.state.Clock().TimeOf(in, step.Decisions)
		switch {
		case err != nil:
			return err
		case t.includes(in.Seq, in.Time):
			d.state.Follow(step.Input, step.Decisions, step.Rules)
			d.at = step.After
			if t.endsAt(in.Seq) {
				return nil
			}
		case d.at.Input == 0:
			return t.notKept(in.Seq, in.Time)
		default:
			d.next = &in
			return nil
		}
	}
	return nil
}

// checkKept refuses a target whose steps have been trimmed from the logs. The earliest available
// moment is then the first checkpoint that still matches the logs, or the present if there is none.
func (r *Rebuilder) checkKept(ctx context.Context, t target) error {
	firstInput, err := r.options.Log.First(ctx, journal.InputLog)
	if err != nil {
		return err
	}
	firstDecision, err := r.options.Log.First(ctx, journal.DecisionLog)
	if err != nil || firstInput <= 1 && firstDecision <= 1 {
		return err
	}
	for s := range r.options.Checkpoints.From(firstInput) {
		if s.Position.Sequence(s.Position.N) < firstDecision {
			continue
		}
		switch ours, err := r.options.Belongs(ctx, s.Header); {
		case err != nil || ours && t.includes(s.Position.Input, s.Time):
			return err
		case ours:
			return t.notKept(s.Position.Input, s.Time)
		}
	}
	now := r.options.Present.Moment()
	return t.notKept(now.Seq, now.Time)
}
