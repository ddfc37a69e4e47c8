package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/allot/allot/allocator/state"
)

// A checkpoint is a series of MessagePack values: the magic string, the version,
// and then blocks. Joined, the blocks hold a Header, the image's header, and a
// list each of nodes, requests, allocations and ended requests.
const magic = "allot-checkpoint"

// Version is that of the checkpoints that this release writes and reads.
const Version = 1

// Header says where a checkpoint was taken.
type Header struct {
	Position Position `json:"position"`
	Origin   Origin   `json:"origin"`
}

// Checkpoint is the state at a place in the logs.
type Checkpoint struct {
	Header
	Image *state.Image
}

// Read reads a whole checkpoint.
func Read(r io.Reader) (*Checkpoint, error) {
	reader, err := newReader(r)
	if err != nil {
		return nil, err
	}
	image, err := reader.image()
	if err != nil {
		return nil, err
	}
	return &Checkpoint{reader.Header, image}, nil
}

// Write writes a checkpoint one record at a time, so it needs little memory beyond the image.
func Write(w io.Writer, header Header, image *state.Image) error {
	outer := msgpack.NewEncoder(w)
	if err := outer.EncodeMulti(magic, Version); err != nil {
		return err
	}
	e := newEncoder(&blockWriter{enc: outer})
	// After a failure, each later part ends at its first write.
	return cmp.Or(e.EncodeMulti(header, image.Header, image.Nodes),
		encodeRecords(e, image.Requests), encodeRecords(e, image.Allocations), encodeRecords(e, image.Ended), e.out.Flush())
}

// checkpointReader reads a checkpoint whose header it has already read.
type checkpointReader struct {
	Header Header
	dec    *decoder
}

// newReader reads only the header, which is enough to pass a checkpoint over.
func newReader(r io.Reader) (*checkpointReader, error) {
	outer := msgpack.NewDecoder(r)
	if err := readVersion(outer); err != nil {
		return nil, err
	}
	reader := &checkpointReader{dec: newDecoder(&blockReader{dec: outer})}
	if err := reader.dec.Decode(&reader.Header); err != nil {
		return nil, fmt.Errorf("reading a checkpoint's header: %w", err)
	}
	return reader, nil
}

func readVersion(dec *msgpack.Decoder) error {
	name := make([]byte, len(magic))
	length, err := dec.DecodeBytesLen()
	if err != nil || length != len(name) || dec.ReadFull(name) != nil || string(name) != magic {
		return errors.New("not a checkpoint")
	}
	got, err := dec.DecodeInt()
	if err != nil {
		return fmt.Errorf("reading a checkpoint's version: %w", err)
	}
	if got != Version {
		return fmt.Errorf("the checkpoint is of version %d, and this release reads version %d", got, Version)
	}
	return nil
}

// image reads the rest of the checkpoint.
func (r *checkpointReader) image() (*state.Image, error) {
	var image state.Image
	for _, readPart := range []func() error{
		func() error { return r.dec.DecodeMulti(&image.Header, &image.Nodes) },
		func() error { return decodeRecords(r.dec, &image.Requests) },
		func() error { return decodeRecords(r.dec, &image.Allocations) },
		func() error { return decodeRecords(r.dec, &image.Ended) },
	} {
		if err := readPart(); err != nil {
			return nil, fmt.Errorf("reading a checkpoint: %w", err)
		}
	}
	return &image, nil
}
