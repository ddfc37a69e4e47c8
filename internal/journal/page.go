package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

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
	if page, more, err = j.page(ctx, at, after, topic, limit); err != nil {
		return nil, false, err
	}
	// The broker passes over what has been trimmed, before the reading or during it.
	stream, err := j.stream(ctx, DecisionLog)
	if err != nil {
		return nil, false, err
	}
	if first := at.Sequence(after + 1); first < stream.CachedInfo().State.FirstSeq {
		return nil, false, missing(stream, first)
	}
	return page, more, nil
}

func (j *Journal) page(ctx context.Context, at Position, after uint64, topic string, limit int) (page []events.Decision, more bool, err error) {
	size, end := 0, at.Sequence(at.N)
	for seen := at.Sequence(after+1) - 1; seen < end; {
		records, err := j.matching(ctx, topic, seen+1, max(limit-len(page), 1))
		if err == nil && len(records) == 0 {
			records, err = j.nextOnLeader(ctx, topic, seen+1)
		}
		if err != nil || len(records) == 0 {
			return page, false, err
		}
		for _, record := range records {
			seen = record.Seq
			claim, ok := record.Claim()
			d := claim.Decision
			if !ok || d.N > at.N || at.Sequence(d.N) != record.Seq {
				continue
			}
			if len(page) >= limit || size >= pageBytes {
				return page, true, nil
			}
			page, size = append(page, d), size+len(record.Data)
		}
	}
	return page, false, nil
}

// matching fetches the next few messages on a topic. Unlike a consumer, it leaves nothing behind on the broker.
func (j *Journal) matching(ctx context.Context, topic string, from uint64, count int) ([]Record, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	messages, err := jetstreamext.GetBatch(ctx, j.js, j.cluster.DecisionStream(), count, jetstreamext.GetBatchSeq(from),
		jetstreamext.GetBatchSubject(j.cluster.DecisionSubject(topic)), jetstreamext.GetBatchMaxBytes(pageBytes))
	if err != nil {
		return nil, fmt.Errorf("cannot read decisions: %w", err)
	}
	var records []Record
	for message, err := range messages {
		if errors.Is(err, jetstreamext.ErrNoMessages) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read decisions: %w", err)
		}
		records = append(records, newRecord(message))
	}
	// The iterator ends in silence when time runs out.
	return records, ctx.Err()
}

// nextOnLeader returns the next message on a topic, if there is one. The replica that said there was none may be behind.
func (j *Journal) nextOnLeader(ctx context.Context, topic string, from uint64) ([]Record, error) {
	stream, err := j.stream(ctx, DecisionLog)
	if err != nil {
		return nil, err
	}
	switch message, err := fromLeader(stream).GetMsg(ctx, from, jetstream.WithGetMsgSubject(j.cluster.DecisionSubject(topic))); {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot read decisions: %w", err)
	default:
		return []Record{newRecord(message)}, nil
	}
}
