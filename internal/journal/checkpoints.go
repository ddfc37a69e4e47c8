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

	"github.com/allot/allot/internal/chain"
	"github.com/allot/allot/snapshot"
)

// A checkpoint of a million objects takes a few seconds to send or to fetch.
const transferTimeout = 2 * time.Minute

// ErrUnsound means that a shared checkpoint is damaged, gone, or of other logs. Another may do.
var ErrUnsound = errors.New("the checkpoint cannot be used")

// Share puts a checkpoint in the object store.
func (j *Journal) Share(ctx context.Context, c *snapshot.Checkpoint) error {
	store, err := j.js.ObjectStore(ctx, j.checkpointBucket())
	if err != nil {
		return fmt.Errorf("cannot reach the object store %s: %w", j.checkpointBucket(), err)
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
	if _, err := store.Put(ctx, jetstream.ObjectMeta{Name: name}, encoded); err != nil {
		return fmt.Errorf("cannot write to the object store %s: %w", j.checkpointBucket(), err)
	}
	return nil
}

// Fetch reads a checkpoint back, and checks it against its sums and against the logs.
func (j *Journal) Fetch(ctx context.Context, s Shared) (*snapshot.Checkpoint, error) {
	data, err := j.download(ctx, s.Name)
	if errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrDigestMismatch) || errors.Is(err, jetstream.ErrBadObjectMeta) {
		err = fmt.Errorf("%w: %w", ErrUnsound, err)
	}
	if err != nil {
		return nil, fmt.Errorf("fetching the checkpoint at input %d: %w", s.Input, err)
	}
	c, err := snapshot.Read(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnsound, err)
	}
	switch ours, err := j.Belongs(ctx, c.Header); {
	case err != nil:
		return nil, err
	case !ours || c.Position.Input != s.Input:
		return nil, fmt.Errorf("%w: these logs do not hold its place", ErrUnsound)
	}
	return c, nil
}

func (j *Journal) download(ctx context.Context, name string) ([]byte, error) {
	store, err := j.js.ObjectStore(ctx, j.checkpointBucket())
	if err != nil {
		return nil, err
	}
	object, err := j.describe(ctx, store, name)
	if err != nil {
		return nil, err
	}
	// Past a generous time, the server that was sending has gone away.
	ctx, cancel := context.WithTimeout(ctx, min(transferTimeout, callTimeout+time.Duration(object.Size>>20)*time.Second/4))
	defer cancel()
	return store.GetBytes(ctx, name)
}

// describe makes sure that an object has all its chunks, since the library would wait for those that are gone.
func (j *Journal) describe(ctx context.Context, store jetstream.ObjectStore, name string) (*jetstream.ObjectInfo, error) {
	object, err := store.GetInfo(ctx, name)
	if err != nil {
		return nil, err
	}
	stream, err := j.named(ctx, j.checkpointStream())
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(j.chunkSubject(object)))
	if err != nil {
		return nil, err
	}
	if have := info.State.Subjects[j.chunkSubject(object)]; have != uint64(object.Chunks) {
		return nil, fmt.Errorf("%w: it has %d of its %d chunks", ErrUnsound, have, object.Chunks)
	}
	return object, nil
}

// Opening returns the oldest sound checkpoint of logs that have been trimmed, and nil for logs that are whole.
func (j *Journal) Opening(ctx context.Context) (*snapshot.Checkpoint, error) {
	for tried := (Shared{}); ; {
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
			if c, err := j.Fetch(ctx, s); !errors.Is(err, ErrUnsound) {
				return c, err
			}
		}
		tried = earliest
	}
}
