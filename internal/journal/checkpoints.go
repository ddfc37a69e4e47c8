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
	// A checkpoint of a million objects takes a few seconds to send, or a minute to a slow disk.
	transferTimeout = 10 * time.Minute
	replicaTimeout  = time.Second
)

// ErrBadCheckpoint means that a shared checkpoint is damaged, gone, or of other logs. Another may do.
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
	// With no deadline, the library gives each chunk its own, and so soon notices one that was lost.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(transferTimeout, cancel).Stop()
	if _, err := store.Put(ctx, jetstream.ObjectMeta{Name: name}, throttle(ctx, encoded, stream)); err != nil {
		return fmt.Errorf("cannot write to the object store %s: %w", j.checkpointBucket(), err)
	}
	return nil
}

// Fetch reads a checkpoint back, and checks it against its sums and against the logs.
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

// download asks for one chunk after another. The library's reader would wait in vain for one that is gone or corrupt.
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

// nextInStore asks any replica, whose raw bytes come several times faster than the leader's JSON.
// Once one is behind or hangs, the handle stays with the leader.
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

// Opening returns the oldest sound checkpoint of logs that have been trimmed, and nil for logs that are whole.
func (j *Journal) Opening(ctx context.Context) (*snapshot.Checkpoint, error) {
	for tried := (SharedCheckpoint{}); ; {
		earliest, err := j.Earliest(ctx)
		switch {
		case err != nil || earliest.Name == "":
			return nil, err
		case earliest == tried: // or else a trim has overtaken the last attempt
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
