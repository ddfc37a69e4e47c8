// Package filestore reads and patches the files in which nats-server keeps its streams. NATS has no
// API for that, and truncates a block at the first damaged record.
package filestore

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"
)

// Stream is the folder of one stream.
type Stream struct{ Name, Dir string }

// Open names a stream of the broker whose store is in dir. It need not exist.
func Open(dir, name string) Stream {
	return Stream{name, filepath.Join(dir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams", name)}
}

// Streams lists the streams of the broker whose store is in dir.
func Streams(dir string) (streams []Stream, err error) {
	entries, err := list(Open(dir, "").Dir)
	for _, entry := range entries {
		if !entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") { // a dot marks one that is being deleted
			streams = append(streams, Open(dir, entry.Name()))
		}
	}
	return streams, err
}

func list(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	return entries, unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Blocks lists the files of messages, oldest first.
func (s Stream) Blocks() (blocks []Block, err error) {
	entries, err := list(filepath.Join(s.Dir, "msgs"))
	for _, entry := range entries {
		name, isBlock := strings.CutSuffix(entry.Name(), ".blk")
		if index, err := strconv.Atoi(name); isBlock && err == nil {
			blocks = append(blocks, Block{s, index})
		}
	}
	slices.SortFunc(blocks, func(a, b Block) int { return cmp.Compare(a.Index, b.Index) })
	return blocks, err
}

func (s Stream) indexPath() string { return filepath.Join(s.Dir, "msgs", "index.db") }

// IndexEndsWith reports whether the stream's index is intact and up to date with its last block. If it
// is not, NATS reads every block at start. NATS writes the index at a clean stop, and every few minutes.
func (s Stream) IndexEndsWith(last Block) bool {
	index, _ := os.ReadFile(s.indexPath()) // a missing file is too short
	block, _ := os.ReadFile(last.Path())
	end := len(index) - checksumBytes
	if end < 0 || len(block) < checksumBytes {
		return false
	}
	digest := newDigest(s.Name)
	_, _ = digest.Write(index[:end])
	ending := append(binary.AppendUvarint(nil, uint64(last.Index)), block[len(block)-checksumBytes:]...)
	return bytes.Equal(index[end:], digest.Sum(nil)) && bytes.HasSuffix(index[:end], ending)
}

// DropIndex makes NATS rebuild the index from the blocks at its next start.
func (s Stream) DropIndex() error { return unlessMissing(os.Remove(s.indexPath())) }

func newDigest(name string) *highwayhash.Digest64 {
	key := sha256.Sum256([]byte(name))
	digest, _ := highwayhash.NewDigest64(key[:]) // it fails only for a key of another size
	return digest
}
