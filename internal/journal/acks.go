package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// DeleteStoredAcks deletes the acks in the object store after a sequence. It returns the sequence to resume from, even with an error.
func (j *Journal) DeleteStoredAcks(ctx context.Context, after uint64) (searched uint64, err error) {
	list, err := j.Checkpoints(ctx)
	if err != nil {
		return after, err
	}
	stream, err := j.streamByName(ctx, j.checkpointStream())
	if err != nil {
		return after, err
	}
	state := stream.CachedInfo().State
	if state.Msgs == messagesOf(list) {
		return state.LastSeq, nil
	}
	for message, err := range j.scan(ctx, search{stream: j.checkpointStream(), subject: ">", after: after, through: state.LastSeq}) {
		if err != nil {
			return after, err
		}
		if j.isStoredAck(message, list) {
			if err := stream.DeleteMsg(ctx, message.Sequence); err != nil {
				return after, fmt.Errorf("cannot delete message %d of %s: %w", message.Sequence, j.checkpointStream(), err)
			}
		}
		after = message.Sequence
	}
	return state.LastSeq, nil
}

func messagesOf(list []SharedCheckpoint) (count uint64) {
	for _, s := range list {
		count += uint64(s.chunks) + 1
	}
	return count
}

// isStoredAck looks at the body, so that the chunks of an unfinished upload are kept. An ack is empty, or JSON that names a stream.
func (j *Journal) isStoredAck(message *jetstream.RawStreamMsg, list []SharedCheckpoint) bool {
	var ack struct {
		Stream string `json:"stream"`
	}
	isAck := len(message.Data) == 0 || json.Unmarshal(message.Data, &ack) == nil && ack.Stream != ""
	return isAck && !slices.ContainsFunc(list, func(s SharedCheckpoint) bool { return message.Subject == j.chunkSubject(s) })
}
