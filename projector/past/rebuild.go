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

// CheckpointGap returns the most inputs and decisions that may lie between two
// checkpoints, so that any moment takes about a second. In a larger cluster,
// restoring one costs more than that anyway, and marks come first unless they are held up.
func CheckpointGap(objects int) uint64 { return uint64(max(60_000, objects+objects/4)) }

// draft is a state on its way to a target.
type draft struct {
	state *allocator.Allocator
	at    journal.Position
	// next is the input after it, with the log's time, once that has been read and the target does not take it.
	next *events.Input
}

func (d *draft) within(t target) bool {
	at := d.state.Position()
	return t.takes(at.Seq, at.Time)
}

// rebuild starts from whichever is nearest of the present, a checkpoint, and a moment that is kept.
func (r *Rewinder) rebuild(ctx context.Context, t target, kept moment) (*projector.Projector, error) {
	if now := r.options.Present.Moment(); t.takes(now.Seq, now.Time) {
		var d draft
		if d.state, d.at = r.options.Present.Clone(); d.within(t) {
			return r.keep(d), nil
		}
	}
	if err := r.options.Fetch(ctx, t.takes); err != nil {
		return nil, err
	}
	if err := r.checkKept(ctx, t); err != nil {
		return nil, err
	}
	d, err := r.start(ctx, t, kept)
	if err != nil {
		return nil, err
	}
	err = r.follow(ctx, t, &d)
	if errors.Is(err, journal.ErrTrimmed) { // since it was checked
		return nil, cmp.Or(r.checkKept(ctx, t), err)
	}
	if err != nil && (ctx.Err() == nil || d.at.Input == 0) {
		return nil, err
	}
	// When time runs out, what has been done is kept for the next try.
	return r.keep(d), err
}

func (r *Rewinder) keep(d draft) *projector.Projector {
	view := r.options.Present.Frozen(d.state, d.at)
	r.kept.put(moment{view: view, at: view.Moment(), next: d.next})
	return view
}

func (r *Rewinder) start(ctx context.Context, t target, kept moment) (d draft, err error) {
	store := r.options.Checkpoints
	last := r.options.Present.Moment().Seq
	if !t.byTime {
		last = t.seq
	}
	bound := store.Nearest(last, func(s snapshot.Summary) bool { return t.takes(s.Position.Input, s.Time) })
	// A checkpoint of other logs can mislead the search, so what is restored is checked.
	for ; kept.view == nil || bound > kept.at.Seq; bound = d.at.Input - 1 {
		d.state, d.at, err = store.Restore(bound, func(h snapshot.Header) (bool, error) { return r.options.Belongs(ctx, h) })
		if err == nil && d.at.Input < kept.at.Seq {
			break
		}
		if err != nil || d.at.Input == 0 || d.within(t) {
			return d, err
		}
	}
	d.state, d.at = kept.view.Clone()
	return d, nil
}

// follow applies the recorded steps that the target takes.
func (r *Rewinder) follow(ctx context.Context, t target, d *draft) error {
	if d.at.Input > 0 && t.endsAt(d.at.Input) {
		return nil
	}
	for step, err := range r.options.Log.Reread(ctx, d.at, r.options.Present.Position()) {
		in := step.Input
		switch in.Time = d.state.Clock().TimeOf(in, step.Decisions); {
		case err != nil:
			return err
		case t.takes(in.Seq, in.Time):
			d.state.Follow(step.Input, step.Decisions, step.Rules)
			if d.at = step.After; t.endsAt(in.Seq) {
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

// checkKept refuses a target whose steps have been purged from the logs. The
// earliest moment is then the first checkpoint that they still bear out, or else the present.
func (r *Rewinder) checkKept(ctx context.Context, t target) error {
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
		case err != nil || ours && t.takes(s.Position.Input, s.Time):
			return err
		case ours:
			return t.notKept(s.Position.Input, s.Time)
		}
	}
	now := r.options.Present.Moment()
	return t.notKept(now.Seq, now.Time)
}
