package journal

import (
	"cmp"
	"context"
	"fmt"
	"iter"
)

// Reread yields the steps after from, through known, and stops at an error. A [StepReader] must already have reached
// known, checking the chain and noting the foreign messages. So Reread hashes nothing, and its positions have no hashes.
func (j *Journal) Reread(ctx context.Context, from, known Position) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		next, stop := iter.Pull2(j.knownDecisions(ctx, from.N, known))
		defer stop()
		at := Position{N: from.N, Shifts: known.Shifts}
		stored, decisionErr, _ := next()
		for record, err := range j.Read(ctx, InputLog, from.Input, known.Input) {
			if err != nil {
				yield(Step{}, err)
				return
			}
			step := Step{Input: record.Header()}
			for ; stored.Decision.Cause == record.Seq; stored, decisionErr, _ = next() {
				step.Decisions, at.N = append(step.Decisions, stored.Decision), stored.Decision.N
				step.Rules = cmp.Or(step.Rules, stored.Rules)
			}
			if decisionErr != nil {
				yield(Step{}, decisionErr)
				return
			}
			at.Input = record.Seq
			step.After = at
			if !yield(step, nil) {
				return
			}
		}
	}
}

// knownDecisions yields the decisions after n, through a position.
func (j *Journal) knownDecisions(ctx context.Context, n uint64, known Position) iter.Seq2[Stored, error] {
	return func(yield func(Stored, error) bool) {
		for record, err := range j.Read(ctx, DecisionLog, known.Sequence(n), known.Sequence(known.N)) {
			if err != nil {
				yield(Stored{}, err)
				return
			}
			if record.Seq != known.Sequence(n+1) {
				continue
			}
			n++
			stored, plausible := record.AsDecision()
			if !plausible || stored.Decision.Fact == nil || stored.Decision.N != n {
				yield(Stored{}, fmt.Errorf("%w: decision %d is no longer where it was", ErrDamaged, n))
				return
			}
			if !yield(stored, nil) {
				return
			}
		}
	}
}
