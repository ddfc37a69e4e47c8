package filestore

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strconv"

	"github.com/allot/allot/internal/fsutil"
)

// ErrCompressed means that an operator has had NATS compress a block, which this package cannot read.
var ErrCompressed = errors.New("the block is compressed")

// Block is a file of records, of up to about 8 MiB. NATS appends only to a stream's last one.
type Block struct {
	Stream Stream
	Index  int
}

func (b Block) Path() string {
	return filepath.Join(b.Stream.Dir, "msgs", strconv.Itoa(b.Index)+".blk")
}

// Contents are a block's bytes as they were read. They are not safe for concurrent use.
type Contents struct {
	Block
	Data []byte
	// file identifies the file that was read, in case a trim replaces it.
	file os.FileInfo
	checksummer
}

// Read reads the block. It uses the buffer, which may be nil, if that is large enough.
func (b Block) Read(buffer []byte) (*Contents, error) {
	file, err := os.Open(b.Path())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	size := int(info.Size())
	if cap(buffer) < size {
		buffer = make([]byte, size)
	}
	n, err := file.ReadAt(buffer[:size], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.HasPrefix(buffer[:n], []byte("cmp\x01")) {
		return nil, fmt.Errorf("%s: %w", b.Path(), ErrCompressed)
	}
	return &Contents{b, buffer[:n], info, checksummer{digest: newDigest(fmt.Sprint(b.Stream.Name, "-", b.Index))}}, nil
}

// Part is an intact record or, if Record is nil, a run of damaged bytes.
type Part struct {
	Offset, Size int
	Record       Record
}

// Parts yields the whole block in order. Unlike NATS, it finds the intact records after damaged ones.
func (c *Contents) Parts() iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for part := (Part{}); part.Offset < len(c.Data); part.Offset += part.Size {
			part.Record = c.firstRecord(c.Data[part.Offset:])
			part.Size = len(part.Record)
			if part.Record == nil {
				part.Size = c.damagedSize(c.Data[part.Offset:])
			}
			if !yield(part) {
				return
			}
		}
	}
}

// damagedSize returns the length of the damage at the start of rest. It first tries flipping each bit
// of the declared length, then that length itself, and then searches for the next intact record.
func (c *Contents) damagedSize(rest Record) int {
	if len(rest) < SmallestRecord {
		return len(rest)
	}
	declared := rest.length()
	for bit := range 31 {
		if size := declared ^ 1<<bit; size <= len(rest) && c.isIntact(rest[:size]) {
			return size
		}
	}
	if SmallestRecord <= declared && declared <= len(rest) && (declared == len(rest) || mayStartRecord(rest[declared:])) {
		return declared
	}
	for size := SmallestRecord; size < len(rest); size++ {
		if mayStartRecord(rest[size:]) && c.firstRecord(rest[size:]) != nil {
			return size
		}
	}
	return len(rest)
}

// IsTorn reports whether a damaged part looks like an unfinished write at the end of the block.
func (c *Contents) IsTorn(damaged Part) bool {
	rest := Record(c.Data[damaged.Offset:])
	switch {
	case len(rest) < SmallestRecord:
		return true
	case damaged.Size < len(rest), c.isIntact(rest): // records follow it, or only its length is wrong
		return false
	}
	// After a loss of power, a file may have its new size before it has all of its new bytes.
	return rest.length() != len(rest) || order.Uint64(rest[len(rest)-checksumBytes:]) == 0
}

// Restore recovers a record in which only the length, or a single bit, has changed, and verifies it by
// its checksum. Otherwise it returns nil. Its time is quadratic in the size: about a second for 40 KB.
func (c *Contents) Restore(damaged Part) Record {
	if damaged.Size < SmallestRecord {
		return nil
	}
	r := Record(bytes.Clone(c.Data[damaged.Offset:][:damaged.Size]))
	if r.length() != len(r) {
		order.PutUint32(r, order.Uint32(r)&hasHeadersBit|uint32(len(r)))
		return c.firstRecord(r)
	}
	// The checksum does not cover the headers' length, so the search below could accept a wrong one. Try that case first.
	if reframed := r.Reframed(); reframed != nil && c.isIntact(reframed) {
		return reframed
	}
	for bit := range 8 * len(r) {
		r[bit/8] ^= 1 << (bit % 8)
		if r.length() == len(r) && c.isIntact(r) {
			return r
		}
		r[bit/8] ^= 1 << (bit % 8)
	}
	return nil
}

// Patch writes a record over a damaged part. It moves nothing, so NATS may have the file open.
func (c *Contents) Patch(damaged Part, r Record) error {
	return c.change(func(file *os.File) error {
		_, err := file.WriteAt(r, int64(damaged.Offset))
		return err
	})
}

// Erase replaces a damaged part with a record that NATS skips.
func (c *Contents) Erase(damaged Part) error {
	if damaged.Size < SmallestRecord { // the file was truncated within this record
		return c.change(func(file *os.File) error { return file.Truncate(int64(damaged.Offset)) })
	}
	return c.Patch(damaged, c.Message(0, 0, "", make([]byte, damaged.Size-SmallestRecord)))
}

// Replace rewrites the block atomically. NATS must not be running.
func (c *Contents) Replace(data []byte) error {
	next := c.Path() + ".new"
	if err := fsutil.WriteSynced(next, data); err != nil {
		return err
	}
	return fsutil.RenameSynced(next, c.Path())
}

func (c *Contents) change(apply func(*os.File) error) error {
	file, err := os.OpenFile(c.Path(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if now, err := file.Stat(); err != nil || !os.SameFile(now, c.file) {
		return cmp.Or(err, fmt.Errorf("%s has been replaced since it was read", c.Path()))
	}
	if err := apply(file); err != nil {
		return err
	}
	return file.Sync()
}
