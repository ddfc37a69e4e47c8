package journal

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// This many chunks are 8 MiB.
	maxChunksInFlight = 64
	// The library gives up on a chunk after this long, but says so only between reads.
	chunkTimeout = 5 * time.Second
	chunkPoll    = 5 * time.Millisecond
)

// throttledReader slows down the object store's Put, which sends each read as a chunk without waiting
// for it to be stored. A disk that syncs every chunk could not keep up.
type throttledReader struct {
	ctx    context.Context
	source io.Reader
	stream jetstream.Stream
	// stored is the stream's last sequence as last seen, and sent is the sequence of the last chunk sent.
	stored, sent uint64
}

func throttle(ctx context.Context, source io.Reader, stream jetstream.Stream) *throttledReader {
	last := stream.CachedInfo().State.LastSeq
	return &throttledReader{ctx: ctx, source: source, stream: stream, stored: last, sent: last}
}

func (r *throttledReader) Read(chunk []byte) (int, error) {
	for began := time.Now(); r.sent >= r.stored+maxChunksInFlight; time.Sleep(chunkPoll) {
		info, err := r.stream.Info(r.ctx)
		if err != nil {
			return 0, err
		}
		r.stored = info.State.LastSeq
		if r.sent >= r.stored+maxChunksInFlight && time.Since(began) > chunkTimeout {
			return 0, errors.New("it has stopped storing chunks")
		}
	}
	r.sent++
	n, err := io.ReadFull(r.source, chunk)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}
