package journal

import "context"

// Chain returns the chain value of decision n, which is not after the position.
func (j *Journal) Chain(ctx context.Context, at Position, n uint64) (string, error) {
	record, _, err := j.get(ctx, DecisionLog, at.Sequence(n))
	return record.Chain, err
}
