package journal

import (
	"context"
	"errors"

	"github.com/allot/allot/events"
)

// LastConfig returns the body of the last config from a sender that was put in force, or nil if the logs have none.
func (j *Journal) LastConfig(ctx context.Context, sender string) ([]byte, error) {
	end, err := j.End(ctx, DecisionLog)
	if err != nil {
		return nil, err
	}
	var cause uint64
	topic := j.cluster.DecisionSubject(new(events.Configured).Topic())
	for message, err := range j.scan(ctx, search{stream: j.name(DecisionLog), subject: topic, through: end.Seq}) {
		if err != nil {
			return nil, err
		}
		// The chain need not be checked: a stored ack never has a decision's headers.
		candidate, plausible := newRecord(message).AsDecision()
		if configured, ok := candidate.Decision.Fact.(*events.Configured); plausible && ok && configured.By == sender {
			cause = max(cause, candidate.Decision.Cause)
		}
	}
	if cause == 0 {
		return nil, nil
	}
	input, _, err := j.get(ctx, InputLog, cause)
	if errors.Is(err, errNotInLogs) {
		return nil, nil
	}
	return input.Data, err
}
