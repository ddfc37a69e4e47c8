package journal

import (
	"context"

	"github.com/allot/allot/events"
)

// A page ends with the decision that takes it past this size.
const pageBytes = 512 << 10

// Page returns up to limit decisions that come after the decision numbered after, lie within the
// position, and match a NATS filter such as "veto.*" or ">". If more is true, others may follow.
//
// The cost does not grow with the log: the broker's subject index finds the messages, and the position says which are foreign.
func (j *Journal) Page(ctx context.Context, at Position, after uint64, topic string, limit int) (page []events.Decision, more bool, err error) {
	if after >= at.N {
		return nil, false, nil
	}
	page, more, err = j.page(ctx, at, after, topic, limit)
	if err != nil {
		return nil, false, err
	}
	// The broker silently skips trimmed messages, so check for a trim only after reading.
	stream, err := j.logStream(ctx, DecisionLog)
	if err != nil {
		return nil, false, err
	}
	if first := at.Sequence(after + 1); first < stream.CachedInfo().State.FirstSeq {
		return nil, false, missingError(stream, first)
	}
	return page, more, nil
}

func (j *Journal) page(ctx context.Context, at Position, after uint64, topic string, limit int) (page []events.Decision, more bool, err error) {
	size := 0
	for message, err := range j.scan(ctx, search{
		stream: j.name(DecisionLog), subject: j.cluster.DecisionSubject(topic),
		after: at.Sequence(after+1) - 1, through: at.Sequence(at.N), expected: limit + 1,
	}) {
		if err != nil {
			return nil, false, err
		}
		candidate, ok := newRecord(message).AsDecision()
		d := candidate.Decision
		if !ok || d.N > at.N || at.Sequence(d.N) != message.Sequence {
			continue
		}
		if len(page) >= limit || size >= pageBytes {
			return page, true, nil
		}
		page, size = append(page, d), size+len(message.Data)
	}
	return page, false, nil
}
