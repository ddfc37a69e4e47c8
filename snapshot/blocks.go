package snapshot

import (
	"errors"
	"hash/crc32"
	"slices"

	"github.com/vmihailenco/msgpack/v5"
)

// A block is up to blockBytes of data, followed by the CRC-32C of all data so far. Each block
// is verified before it is decoded, because the decoder would try to allocate a damaged length.
const blockBytes = 256 << 10

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	errChecksum = errors.New("a block does not match its checksum")
)

type blockWriter struct {
	enc *msgpack.Encoder
	crc uint32
}

func (w *blockWriter) Write(p []byte) (written int, err error) {
	for block := range slices.Chunk(p, blockBytes) {
		w.crc = crc32.Update(w.crc, castagnoli, block)
		if err := w.enc.EncodeMulti(block, w.crc); err != nil {
			return written, err
		}
		written += len(block)
	}
	return written, nil
}

type blockReader struct {
	dec           *msgpack.Decoder
	crc           uint32
	block, unread []byte
}

func (r *blockReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.nextBlock(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *blockReader) nextBlock() error {
	length, err := r.dec.DecodeBytesLen()
	if err != nil {
		return err
	}
	if length < 1 || length > blockBytes {
		return errChecksum
	}
	r.block = slices.Grow(r.block[:0], length)[:length]
	if err := r.dec.ReadFull(r.block); err != nil {
		return err
	}
	want, err := r.dec.DecodeUint32()
	if err != nil {
		return err
	}
	r.crc = crc32.Update(r.crc, castagnoli, r.block)
	if r.crc != want {
		return errChecksum
	}
	r.unread = r.block
	return nil
}
