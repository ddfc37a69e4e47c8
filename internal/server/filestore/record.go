package filestore

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/minio/highwayhash"
)

// A record is, in little-endian order:
//
//	length(4) sequence(8) time(8) subject's length(2) subject [headers' length(4) headers] body checksum(8)
//
// The checksum leaves out the three lengths.
const (
	seqAt, timeAt, subjectLengthAt, subjectAt = 4, 12, 20, 22

	checksumBytes = 8
	// SmallestRecord has no subject and no body, as a tombstone does.
	SmallestRecord = subjectAt + checksumBytes
	largestRecord  = 32 << 20

	hasHeadersBit           = 1 << 31 // of the length
	erasedBit, tombstoneBit = 1 << 63, 1 << 62
)

var order = binary.LittleEndian

// Record is a message, a tombstone for a deleted message, or the space left by an erased one.
type Record []byte

// Seq is the sequence of the message, or of the message that was deleted or erased.
func (r Record) Seq() uint64 { return order.Uint64(r[seqAt:]) &^ (erasedBit | tombstoneBit) }

// IsMessage is false for a tombstone and for an erased record.
func (r Record) IsMessage() bool { return r.Seq() != 0 && r.Seq() == order.Uint64(r[seqAt:]) }

// Time is in nanoseconds since 1970.
func (r Record) Time() int64 { return int64(order.Uint64(r[timeAt:])) }

func (r Record) Subject() string { return string(r[subjectAt:r.subjectEnd()]) }

func (r Record) HasHeaders() bool { return order.Uint32(r)&hasHeadersBit != 0 }

// Body returns a message's body, without its headers.
func (r Record) Body() []byte { return r.content()[r.headersLength():] }

func (r Record) length() int     { return int(order.Uint32(r) &^ hasHeadersBit) }
func (r Record) subjectEnd() int { return subjectAt + int(order.Uint16(r[subjectLengthAt:])) }

func (r Record) contentAt() int {
	if r.HasHeaders() {
		return r.subjectEnd() + 4
	}
	return r.subjectEnd()
}

// content is the headers and the body.
func (r Record) content() []byte { return r[r.contentAt() : len(r)-checksumBytes] }

func (r Record) headersLength() uint32 {
	if !r.HasHeaders() {
		return 0
	}
	return order.Uint32(r[r.subjectEnd():])
}

// Reframed looks for a flipped bit in the length of the subject or headers, which the checksum does not cover. It returns a
// corrected copy if changing one bit makes the headers end at their blank line or, with no headers, makes the body start at
// the first map. Otherwise it returns nil. A result does not prove damage: a sender may have framed the message that way.
func (r Record) Reframed() Record {
	const blankLine = "\r\n\r\n"
	if r.HasHeaders() {
		if r.contentAt()+checksumBytes > len(r) {
			return nil
		}
		if end := bytes.Index(r.content(), []byte(blankLine)); end >= 0 {
			return r.flipped(r.subjectEnd(), r.headersLength()^uint32(end+len(blankLine)))
		}
	} else if start := slices.IndexFunc(r[subjectAt:len(r)-checksumBytes], opensMap); start >= 0 && start <= math.MaxUint16 {
		return r.flipped(subjectLengthAt, uint32(r.subjectEnd()-subjectAt)^uint32(start))
	}
	return nil
}

// opensMap is true for the first byte of a JSON or MessagePack map, and for no byte of a valid subject.
func opensMap(b byte) bool { return b == '{' || b >= 0x80 }

// flipped returns a copy in which the number at an offset is XORed with mask, or nil unless mask has exactly one bit.
func (r Record) flipped(at int, mask uint32) Record {
	if bits.OnesCount32(mask) != 1 {
		return nil
	}
	r = bytes.Clone(r)
	order.PutUint32(r[at:], order.Uint32(r[at:])^mask)
	return r
}

// mayStartRecord is a quick test with few false positives. The caller must check that the length fits the data.
func mayStartRecord(r Record) bool {
	const mostMessages = 1 << 48
	return len(r) >= subjectAt && r.length() <= largestRecord && r.length() >= r.contentAt()+checksumBytes &&
		r.Seq() < mostMessages && (!r.IsMessage() || r.Time() > 1<<59) // which is after 1988
}

// checksummer makes and checks the checksums of one block.
type checksummer struct {
	digest *highwayhash.Digest64
	sum    [checksumBytes]byte
}

func (s *checksummer) checksum(r Record) []byte {
	s.digest.Reset()
	_, _ = s.digest.Write(r[seqAt:subjectLengthAt])
	_, _ = s.digest.Write(r[subjectAt:r.subjectEnd()])
	_, _ = s.digest.Write(r.content())
	return s.digest.Sum(s.sum[:0])
}

// isIntact verifies r as one whole record, whatever length it declares.
func (s *checksummer) isIntact(r Record) bool {
	return len(r) >= SmallestRecord && r.contentAt()+checksumBytes <= len(r) &&
		bytes.Equal(s.checksum(r), r[len(r)-checksumBytes:]) && uint64(r.headersLength()) <= uint64(len(r.content()))
}

// firstRecord returns the intact record at the start of data, or nil.
func (s *checksummer) firstRecord(data Record) Record {
	if len(data) < SmallestRecord || data.length() > len(data) || !s.isIntact(data[:data.length()]) {
		return nil
	}
	return data[:data.length()]
}

// Message builds a record with no headers, and with this block's checksum.
func (s *checksummer) Message(seq uint64, time int64, subject string, body []byte) Record {
	head := order.AppendUint32(nil, uint32(SmallestRecord+len(subject)+len(body)))
	head = order.AppendUint16(order.AppendUint64(order.AppendUint64(head, seq), uint64(time)), uint16(len(subject)))
	r := Record(slices.Concat(head, []byte(subject), body, make([]byte, checksumBytes)))
	copy(r[len(r)-checksumBytes:], s.checksum(r))
	return r
}
