package journal

import (
	"context"
	"fmt"
	"iter"

	"github.com/allot/allot/events"
)

// Reread yields the steps after one position, through a later one that a
// [StepReader] has reached. That reader has checked the chain and noted which
// messages are foreign, so this one hashes nothing, and the positions that it
// gives have no hashes. An error is the last thing that it yields.
func (j *Journal) Reread(ctx context.Context, from, known Position) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		next, stop := iter.Pull2(j.knownDecisions(ctx, from.N, known))
		defer stop()
		at := Position{N: from.N, Shifts: known.Shifts}
		d, decisionErr, _ := next()
		for record, err := range j.Read(ctx, InputLog, from.Input, known.Input) {
			if err != nil {
				yield(Step{}, err)
				return
			}
			step := Step{Input: record.Header()}
			for ; d.Cause == record.Seq; d, decisionErr, _ = next() {
				step.Decisions, at.N = append(step.Decisions, d), d.N
			}
			if decisionErr != nil {
				yield(Step{}, decisionErr)
				return
			}
			at.Input = record.Seq
			if step.After = at; !yield(step, nil) {
				return
			}
		}
	}
}

// knownDecisions yields the decisions after n, through a position.
func (j *Journal) knownDecisions(ctx context.Context, n uint64, known Position) iter.Seq2[events.Decision, error] {
	return func(yield func(events.Decision, error) bool) {
		for record, err := range j.Read(ctx, DecisionLog, known.Sequence(n), known.Sequence(known.N)) {
			if err != nil {
				yield(events.Decision{}, err)
				return
			}
			if record.Seq != known.Sequence(n+1) {
				continue
			}
			n++
			d, err := events.DecodeDecision(record.Data)
			if err != nil || d.N != n {
				yield(events.Decision{}, fmt.Errorf("%w: decision %d is no longer where it was", ErrDamaged, n))
				return
			}
			if !yield(d, nil) {
				return
			}
		}
	}
}
