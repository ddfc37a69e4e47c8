package snapshot

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/cockroachdb/pebble/v2"
)

// A checkpoint is kept in chunks, since Pebble holds a whole value in memory.
// A key is the checkpoint's last input and then the chunk's number, big-endian.
const (
	chunkBytes = 1 << 20
	chunkLimit = math.MaxUint32
	keyBytes   = 8 + 4
)

func chunkKey(input uint64, chunk uint32) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, input), chunk)
}

func inputOf(key []byte) (uint64, bool) {
	if len(key) != keyBytes {
		return 0, false
	}
	return binary.BigEndian.Uint64(key), true
}

type chunkWriter struct {
	db    *pebble.DB
	input uint64
	next  uint32
}

func (w *chunkWriter) Write(p []byte) (int, error) {
	if err := w.db.Set(chunkKey(w.input, w.next), p, pebble.NoSync); err != nil {
		return 0, err
	}
	w.next++
	return len(p), nil
}

type chunkReader struct {
	chunks  *pebble.Iterator
	advance func() bool
	unread  []byte
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if !r.advance() {
			return 0, io.EOF
		}
		r.unread, r.advance = r.chunks.Value(), r.chunks.Next
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
