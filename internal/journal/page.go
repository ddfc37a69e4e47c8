package journal

import (
	"context"

	"github.com/allot/allot/events"
)

// A page ends with the decision that takes it past this size.
const pageBytes = 512 << 10

// Page returns stored decisions after n whose topic matches a NATS filter such
// as "veto.*" or ">": at most limit, and none past the position. If more is
// true, others may follow the last one.
//
// The broker's index of subjects finds them, and the position says which messages
// are foreign, so the cost does not grow with the length of the log.
func (j *Journal) Page(ctx context.Context, at Position, after uint64, topic string, limit int) (page []events.Decision, more bool, err error) {
	if after >= at.N {
		return nil, false, nil
	}
	page, more, err = j.page(ctx, at, after, topic, limit)
	if err != nil {
		return nil, false, err
	}
	// The broker passes over what has been trimmed, before the reading or during it.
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
