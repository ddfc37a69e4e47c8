package journal

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/snapshot"
)

const (
	// A checkpoint of a million objects takes a few seconds to send, or a minute if the disk is slow.
	transferTimeout = 10 * time.Minute
	replicaTimeout  = time.Second
)

// ErrBadCheckpoint means that a shared checkpoint is damaged, gone, or from other logs. The caller may try another.
var ErrBadCheckpoint = errors.New("the checkpoint cannot be used")

// Share puts a checkpoint in the object store.
func (j *Journal) Share(ctx context.Context, c *snapshot.Checkpoint) error {
	store, err := j.js.ObjectStore(ctx, j.checkpointBucket())
	if err != nil {
		return fmt.Errorf("cannot reach the object store %s: %w", j.checkpointBucket(), err)
	}
	stream, err := j.streamByName(ctx, j.checkpointStream())
	if err != nil {
		return err
	}
	at := c.Position
	name := fmt.Sprintf(nameFormat, at.Input, at.N, at.Sequence(at.N), c.Image.Header.Now, chain.Hash(at.Chain).String()[:16], rand.Text()[:8])
	encoded, encoder := io.Pipe()
	defer encoded.Close()
	go func() { encoder.CloseWithError(snapshot.Write(encoder, c.Header, c.Image)) }()
	// Use a timer and not a deadline. Without a deadline the library times each chunk, and so notices a lost one quickly.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(transferTimeout, cancel).Stop()
	if _, err := store.Put(ctx, jetstream.ObjectMeta{Name: name}, throttle(ctx, encoded, stream)); err != nil {
		return fmt.Errorf("cannot write to the object store %s: %w", j.checkpointBucket(), err)
	}
	return nil
}

// Fetch downloads a checkpoint, and verifies its checksums and that it belongs to these logs.
func (j *Journal) Fetch(ctx context.Context, s SharedCheckpoint) (*snapshot.Checkpoint, error) {
	data, err := j.download(ctx, s)
	if err != nil {
		return nil, fmt.Errorf("fetching the checkpoint at input %d: %w", s.Input, err)
	}
	c, err := snapshot.Read(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadCheckpoint, err)
	}
	switch ours, err := j.Belongs(ctx, c.Header); {
	case err != nil:
		return nil, err
	case !ours || c.Position.Input != s.Input:
		return nil, fmt.Errorf("%w: these logs do not hold its place", ErrBadCheckpoint)
	}
	return c, nil
}

// download fetches the chunks one by one, because the library's reader hangs on a chunk that is gone or corrupt.
func (j *Journal) download(ctx context.Context, s SharedCheckpoint) ([]byte, error) {
	stream, err := j.streamByName(ctx, j.checkpointStream())
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	var last uint64
	for have := range s.chunks {
		chunk, err := j.nextInStore(ctx, stream, j.chunkSubject(s), last)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, fmt.Errorf("%w: it has %d of its %d chunks", ErrBadCheckpoint, have, s.chunks)
		}
		if err != nil {
			return nil, err
		}
		data.Write(chunk.Data)
		last = chunk.Sequence
	}
	return data.Bytes(), nil
}

// nextInStore returns the next message on a subject. It first asks any replica, since a direct get is several
// times faster than the leader's JSON. If that fails, it and later calls with the same handle ask the leader.
func (j *Journal) nextInStore(ctx context.Context, stream jetstream.Stream, subject string, after uint64) (*jetstream.RawStreamMsg, error) {
	if config := &stream.CachedInfo().Config; config.AllowDirect {
		brief, cancel := context.WithTimeout(ctx, replicaTimeout)
		defer cancel()
		if message, err := stream.GetMsg(brief, after+1, jetstream.WithGetMsgSubject(subject)); err == nil {
			return message, nil
		}
		config.AllowDirect = false
	}
	return j.getFromLeader(ctx, j.checkpointStream(), getRequest{Seq: after + 1, Subject: subject})
}

// Opening fetches the oldest valid checkpoint of trimmed logs. It returns nil if they were never trimmed.
func (j *Journal) Opening(ctx context.Context) (*snapshot.Checkpoint, error) {
	for tried := (SharedCheckpoint{}); ; {
		earliest, err := j.Earliest(ctx)
		switch {
		case err != nil || earliest.Name == "":
			return nil, err
		case earliest == tried: // no trim explains the last failure, so a retry cannot help
			return nil, j.errNoOpening()
		}
		usable, err := j.Usable(ctx)
		if err != nil {
			return nil, err
		}
		for _, s := range usable {
			if c, err := j.Fetch(ctx, s); !errors.Is(err, ErrBadCheckpoint) {
				return c, err
			}
		}
		tried = earliest
	}
}
