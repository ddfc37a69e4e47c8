package spool

import (
	"encoding/binary"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strconv"

	"github.com/allot/allot/events"
)

// segmentBytes and pageChunks together keep a page within 512 KiB as JSON.
const (
	segmentBytes = 256 << 10
	frameBytes   = 32 << 10
	pageChunks   = 2048
	// A frame starts with one byte, which is 1 for stderr and 0 for stdout, and two bytes of length.
	frameHeader = 3
)

// segment is a file of frames. It holds the output from offset start to end, and is named after start.
type segment struct {
	path             string
	start, end, size int64
	file             *os.File
}

func newSegment(dir string, start int64) *segment {
	return &segment{path: filepath.Join(dir, fmt.Sprintf("%020d", start)), start: start, end: start}
}

// loadSegments reads the contents of the last segment only. Each of the others is taken to end where the next starts.
func loadSegments(dir string) (segments []*segment, err error) {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		start, err := strconv.ParseInt(file.Name(), 10, 64)
		if err != nil {
			continue
		}
		info, err := file.Info()
		if err != nil {
			return nil, err
		}
		if len(segments) > 0 {
			segments[len(segments)-1].end = start
		}
		s := newSegment(dir, start)
		s.size = info.Size()
		segments = append(segments, s)
	}
	if len(segments) > 0 {
		last := segments[len(segments)-1]
		for frame := range last.frames() {
			last.end += int64(len(frame.Data))
		}
	}
	return segments, err
}

func (s *segment) append(stderr bool, data []byte) (err error) {
	if s.file == nil {
		s.file, err = os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
	}
	frame := make([]byte, 1, frameHeader+len(data))
	if stderr {
		frame[0] = 1
	}
	frame = append(binary.BigEndian.AppendUint16(frame, uint16(len(data))), data...)
	if _, err := s.file.Write(frame); err != nil {
		s.close()
		if s.size == 0 {
			_ = os.Remove(s.path) // a full disk must not accumulate empty files
		}
		return err
	}
	s.end, s.size = s.end+int64(len(data)), s.size+int64(len(frame))
	return nil
}

func (s *segment) close() {
	if s.file != nil {
		_ = s.file.Close()
		s.file = nil
	}
}

// frames yields the complete frames. Anything unreadable is later reported as dropped output.
func (s *segment) frames() iter.Seq[events.OutputChunk] {
	return func(yield func(events.OutputChunk) bool) {
		rest, _ := os.ReadFile(s.path)
		for len(rest) >= frameHeader {
			end := frameHeader + int(binary.BigEndian.Uint16(rest[1:]))
			if end > len(rest) || !yield(events.OutputChunk{Stderr: rest[0] == 1, Data: rest[frameHeader:end:end]}) {
				return
			}
			rest = rest[end:]
		}
	}
}

// read returns the segment's output from an offset on, up to the size of a page.
func (s *segment) read(from int64) (chunks []events.OutputChunk, next int64) {
	next = s.start
	for frame := range s.frames() {
		skip := max(0, from-next)
		if len(chunks) == pageChunks {
			break
		}
		next += int64(len(frame.Data))
		if next <= from {
			continue
		}
		frame.Data = frame.Data[skip:]
		if last := len(chunks) - 1; last >= 0 && chunks[last].Stderr == frame.Stderr {
			chunks[last].Data = append(chunks[last].Data, frame.Data...)
		} else {
			chunks = append(chunks, frame)
		}
	}
	return chunks, next
}
