package server

import (
	"context"
	"time"

	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/snapshot"
)

// measurePeriod is the least time between two measurings of the state.
const measurePeriod = 250 * time.Millisecond

// sizeOf returns no less than the size of a checkpoint. It encodes it only when room is short.
func (r *room) sizeOf(c *snapshot.Checkpoint) uint64 {
	if bytes, willDo := r.estimate(); willDo {
		return bytes
	}
	return r.measure(func() uint64 { return encodedSize(c) })
}

func encodedSize(c *snapshot.Checkpoint) uint64 {
	var size byteCounter
	_ = snapshot.Write(&size, c.Header, c.Image) // counting cannot fail
	return uint64(size)
}

type byteCounter uint64

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}

// keepRoomForTrim measures the state as it grows, until the context is done. It takes a fifth of a core at most.
func (s *Server) keepRoomForTrim(ctx context.Context) error {
	for {
		began := time.Now()
		if s.room.holdsLogs && s.room.wantsMeasure() {
			s.room.measure(func() uint64 { return encodedSize(&snapshot.Checkpoint{Image: stateOf(s.view).state.Image()}) })
		}
		if err := ctxutil.Sleep(ctx, max(measurePeriod, 4*time.Since(began))); err != nil {
			return err
		}
	}
}
