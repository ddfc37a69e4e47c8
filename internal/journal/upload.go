package journal

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// chunksAhead at most are on their way to the object store, which is 8 MiB.
	chunksAhead = 64
	// The library gives up on a chunk after this long, but says so only between reads.
	chunkPatience = 5 * time.Second
	chunkPoll     = 5 * time.Millisecond
)

// pacedReader feeds the object store's Put, which makes a chunk of each read and
// sends them without waiting. A disk that syncs each one would fall hopelessly behind.
type pacedReader struct {
	ctx    context.Context
	source io.Reader
	stream jetstream.Stream
	// stored is the stream's last sequence as last seen, and sent is what it will be.
	stored, sent uint64
}

func pace(ctx context.Context, source io.Reader, stream jetstream.Stream) *pacedReader {
	last := stream.CachedInfo().State.LastSeq
	return &pacedReader{ctx: ctx, source: source, stream: stream, stored: last, sent: last}
}

func (p *pacedReader) Read(chunk []byte) (int, error) {
	for began := time.Now(); p.sent >= p.stored+chunksAhead; time.Sleep(chunkPoll) {
		info, err := p.stream.Info(p.ctx)
		if err != nil {
			return 0, err
		}
		if p.stored = info.State.LastSeq; p.sent >= p.stored+chunksAhead && time.Since(began) > chunkPatience {
			return 0, errors.New("it has stopped storing chunks")
		}
	}
	p.sent++
	n, err := io.ReadFull(p.source, chunk)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}
