package journal

import (
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// limitKey is the metadata key that repeats a max_bytes set by Allot, to tell it from one set by an operator.
const limitKey = "allot.max_bytes"

// Trim deletes everything before a position from both logs. The position's own input and decision stay, to tie its checkpoint to the logs.
func (j *Journal) Trim(ctx context.Context, to Position) error {
	for which, first := range [...]uint64{InputLog: to.Input, DecisionLog: to.Sequence(to.N)} {
		stream, err := j.logStream(ctx, Stream(which))
		if err != nil {
			return err
		}
		if err := purgeBefore(ctx, stream, first); err != nil {
			return err
		}
	}
	return nil
}

func purgeBefore(ctx context.Context, stream jetstream.Stream, seq uint64) error {
	// NATS would purge everything if the sequence were 0, or past the end.
	if state := stream.CachedInfo().State; seq <= max(state.FirstSeq, 1) || seq > state.LastSeq {
		return nil
	}
	if err := stream.Purge(ctx, jetstream.WithPurgeSequence(seq)); err != nil {
		return fmt.Errorf("cannot trim the stream %s: %w", stream.CachedInfo().Config.Name, err)
	}
	return nil
}

// CheckTrimmable returns an error if a stream's settings forbid trimming.
func (j *Journal) CheckTrimmable(ctx context.Context) error {
	for _, which := range []Stream{InputLog, DecisionLog} {
		stream, err := j.logStream(ctx, which)
		if err != nil {
			return err
		}
		if config := stream.CachedInfo().Config; config.DenyPurge {
			return fmt.Errorf("%w of the JetStream stream %s: it has deny_purge, so --retain could never trim it", ErrSettings, config.Name)
		}
	}
	return nil
}

// DropCheckpoints deletes the checkpoints older than opening. It also deletes anything else that was
// stored before both opening and fallback, such as an abandoned upload.
func (j *Journal) DropCheckpoints(ctx context.Context, opening, fallback SharedCheckpoint) error {
	all, err := j.Checkpoints(ctx)
	if err != nil {
		return err
	}
	stream, err := j.streamByName(ctx, j.checkpointStream())
	if err != nil {
		return err
	}
	for _, s := range all {
		if s.Input < opening.Input {
			if err := j.drop(ctx, stream, s); err != nil {
				return fmt.Errorf("cannot delete the checkpoint at input %d: %w", s.Input, err)
			}
		}
	}
	first, err := j.firstChunk(ctx, opening)
	if err != nil {
		return err
	}
	firstOfFallback, err := j.firstChunk(ctx, fallback)
	if err != nil {
		return err
	}
	return purgeBefore(ctx, stream, min(first.Sequence, firstOfFallback.Sequence))
}

func (j *Journal) firstChunk(ctx context.Context, s SharedCheckpoint) (*jetstream.RawStreamMsg, error) {
	return j.getFromLeader(ctx, j.checkpointStream(), getRequest{Seq: 1, Subject: j.chunkSubject(s)})
}

// drop purges a checkpoint's subjects. The library's deletion would leave a marker for ever.
func (j *Journal) drop(ctx context.Context, stream jetstream.Stream, s SharedCheckpoint) error {
	if err := stream.Purge(ctx, jetstream.WithPurgeSubject(j.descriptionSubject(s.Name))); err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(j.chunkSubject(s)))
}

// LimitInputs sets the input log's max_bytes, or removes the limit if size is 0. It leaves an operator's own limit alone.
//
// NATS deletes the oldest messages of a stream whose limit is lowered below its size,
// whatever its discard policy. So a lower limit waits until the log is well under it.
func (j *Journal) LimitInputs(ctx context.Context, size uint64) error {
	stream, err := j.logStream(ctx, InputLog)
	if err != nil {
		return err
	}
	config, now := stream.CachedInfo().Config, extentOf(stream.CachedInfo())
	setByOperator := now.Limit != 0 && config.Metadata[limitKey] != strconv.FormatUint(now.Limit, 10)
	lower := size != 0 && (now.Limit == 0 || size < now.Limit)
	if size == now.Limit || setByOperator || lower && now.Bytes > size/4*3 {
		return nil
	}
	config.MaxBytes, config.Discard = int64(size), jetstream.DiscardNew
	setMetadata(&config, limitKey, strconv.FormatUint(size, 10))
	_, err = j.js.UpdateStream(ctx, config)
	if refusedWith(err, insufficientStorage) {
		err = fmt.Errorf("%w; lower the size in --retain, or raise the brokers' max_file_store", err)
	}
	if err != nil {
		return fmt.Errorf("cannot set max_bytes of the stream %s to %d: %w", config.Name, size, err)
	}
	return nil
}
