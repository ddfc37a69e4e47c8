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

// Version is the newest format version that this release reads. A state is written in the format of the release whose rules
// made its last decision. That release can then still read it, and an exported or archived checkpoint keeps its bytes.
const Version = 2

// ErrLaterVersion means that a later release wrote a checkpoint.
var ErrLaterVersion = errors.New("it takes a later release to read it")

func versionOf(image *state.Image) int {
	if image.Header.Rules == 1 {
		return 1
	}
	return Version
}

// AsStored returns the image as it would read back from a checkpoint, without the fields that its format version lacks.
func AsStored(image *state.Image) *state.Image {
	if versionOf(image) == 1 {
		return fromV1(toV1(image))
	}
	return image
}

// records is an image in the record types of one format version.
type records[H, N, R, A, E any] struct {
	Header      H   `json:"header"`
	Nodes       []N `json:"nodes"`
	Requests    []R `json:"requests"`
	Allocations []A `json:"allocations"`
	Ended       []E `json:"ended"`
}

type newestImage = records[state.ImageHeader, state.NodeImage, state.RequestImage, state.AllocationImage, state.Ended]

func (r *records[H, N, R, A, E]) write(e encoder) error {
	return cmp.Or(e.EncodeMulti(r.Header, r.Nodes), encodeRecords(e, r.Requests), encodeRecords(e, r.Allocations), encodeRecords(e, r.Ended))
}

func (r *records[H, N, R, A, E]) read(d *decoder) error {
	for _, readPart := range []func() error{
		func() error { return d.DecodeMulti(&r.Header, &r.Nodes) },
		func() error { return decodeRecords(d, &r.Requests) },
		func() error { return decodeRecords(d, &r.Allocations) },
		func() error { return decodeRecords(d, &r.Ended) },
	} {
		if err := readPart(); err != nil {
			return fmt.Errorf("reading a checkpoint: %w", err)
		}
	}
	return nil
}

// Header says where a checkpoint was taken.
type Header struct {
	Position Position `json:"position"`
	Origin   Origin   `json:"origin"`
}

// Checkpoint is the state at a position in the logs.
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
	outer, version := msgpack.NewEncoder(w), versionOf(image)
	if err := outer.EncodeMulti(magic, version); err != nil {
		return err
	}
	write := (*newestImage)(image).write
	if version == 1 {
		write = toV1(image).write
	}
	e := newEncoder(&blockWriter{enc: outer})
	// cmp.Or evaluates every argument, but after a failure each later part stops at its first write.
	return cmp.Or(e.Encode(header), write(e), e.out.Flush())
}

// checkpointReader reads a checkpoint whose header it has already read.
type checkpointReader struct {
	Header  Header
	version int
	dec     *decoder
}

// newReader reads only the header, which is enough to decide whether to skip the checkpoint.
func newReader(r io.Reader) (*checkpointReader, error) {
	outer := msgpack.NewDecoder(r)
	version, err := readVersion(outer)
	if err != nil {
		return nil, err
	}
	reader := &checkpointReader{version: version, dec: newDecoder(&blockReader{dec: outer})}
	if err := reader.dec.Decode(&reader.Header); err != nil {
		return nil, fmt.Errorf("reading a checkpoint's header: %w", err)
	}
	return reader, nil
}

func readVersion(dec *msgpack.Decoder) (int, error) {
	name := make([]byte, len(magic))
	length, err := dec.DecodeBytesLen()
	if err != nil || length != len(name) || dec.ReadFull(name) != nil || string(name) != magic {
		return 0, errors.New("not a checkpoint")
	}
	switch version, err := dec.DecodeInt(); {
	case err != nil:
		return 0, fmt.Errorf("reading a checkpoint's version: %w", err)
	case version > Version:
		return 0, fmt.Errorf("the checkpoint is of version %d, and this release reads up to version %d: %w", version, Version, ErrLaterVersion)
	case version < 1:
		return 0, fmt.Errorf("no checkpoint has version %d", version)
	default:
		return version, nil
	}
}

// image reads the rest of the checkpoint.
func (r *checkpointReader) image() (*state.Image, error) {
	if r.version == 1 {
		var old v1Image
		err := old.read(r.dec)
		return fromV1(&old), err
	}
	var image state.Image
	err := (*newestImage)(&image).read(r.dec)
	return &image, err
}
