package spool

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/allot/allot/events"
)

const recordFile = "record.json"

// record is an entry's metadata, saved so that it survives a restart of the agent.
type record struct {
	Allocation events.AllocationID `json:"allocation"`
	Started    events.Time         `json:"started"`
	Marker     string              `json:"marker"`
	Ended      bool                `json:"ended,omitempty"`
	// ExitCode is nil unless the command ran to its own end.
	ExitCode *int `json:"exit_code,omitempty"`
}

// Entry is the output of one allocation. Stdout and stderr are interleaved in one sequence of bytes, of which the latest are kept.
type Entry struct {
	spool *Spool
	dir   string

	mu       sync.Mutex
	record   record
	segments []*segment
	// written counts all output so far. size is the disk space that the segments take.
	written, size int64
	warned        bool
	// more is closed at the next write. asked is closed at the next query from a follower.
	more, asked chan struct{}
	followers   followers
}

func (s *Spool) newEntry(name string) *Entry {
	return &Entry{spool: s, dir: filepath.Join(s.dir, name), more: make(chan struct{}), asked: make(chan struct{})}
}

func broadcast(signal *chan struct{}) {
	close(*signal)
	*signal = make(chan struct{})
}

func (e *Entry) load() error {
	data, err := os.ReadFile(filepath.Join(e.dir, recordFile))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &e.record); err != nil {
		return err
	}
	e.segments, err = loadSegments(e.dir)
	if err != nil {
		return err
	}
	for _, s := range e.segments {
		e.written, e.size = s.end, e.size+s.size
	}
	return nil
}

func (e *Entry) save() error {
	data, err := json.Marshal(e.record)
	if err != nil {
		return err
	}
	path := filepath.Join(e.dir, recordFile)
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (e *Entry) remove() { _ = os.RemoveAll(e.dir) } // the next start deletes anything that is left

func (e *Entry) charge() int64 { return max(e.size, minCharge) }

func (e *Entry) warn(err error) {
	if err != nil && !e.warned {
		e.warned = true
		e.spool.logger.Warn("cannot keep output; the command goes on", "allocation", e.record.Allocation, "cause", err)
	}
}

// Write adds output. It blocks for as long as that would evict output that a follower has not yet read.
func (e *Entry) Write(stderr bool, data []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(data) > 0 {
		piece := data[:min(len(data), frameBytes)]
		data = data[len(piece):]
		e.makeSpace(frameHeader + int64(len(piece)))
		e.warn(e.append(stderr, piece))
		e.written += int64(len(piece))
		broadcast(&e.more)
	}
}

func (e *Entry) makeSpace(bytes int64) {
	for e.size+bytes > e.spool.limits.Each && len(e.segments) > 1 {
		oldest := e.segments[0]
		if wait := e.followers.waitFor(oldest.end); wait > 0 {
			asked := e.asked
			e.mu.Unlock()
			select {
			case <-asked:
			case <-time.After(wait):
			}
			e.mu.Lock()
			continue
		}
		e.warn(os.Remove(oldest.path))
		e.segments, e.size = e.segments[1:], e.size-oldest.size
	}
}

func (e *Entry) append(stderr bool, data []byte) error {
	last := e.last()
	// After a failed write, start a new segment: the last one lacks some output, and may end in a partial frame.
	if last == nil || last.size >= segmentBytes || last.end != e.written {
		if last != nil {
			last.close()
		}
		last = newSegment(e.dir, e.written)
	}
	before := last.size
	if err := last.append(stderr, data); err != nil {
		return err
	}
	e.size += last.size - before
	if before == 0 {
		e.segments = append(e.segments, last)
	}
	return nil
}

func (e *Entry) last() *segment {
	if len(e.segments) == 0 {
		return nil
	}
	return e.segments[len(e.segments)-1]
}

// End records that there is no more output. The exit code is nil if the command was cut short.
func (e *Entry) End(exitCode *int) {
	e.mu.Lock()
	if last := e.last(); last != nil {
		last.close()
	}
	e.record.Ended, e.record.ExitCode = true, exitCode
	e.warn(e.save())
	broadcast(&e.more)
	e.mu.Unlock()
	e.spool.retire(e)
}

func (e *Entry) isBeingRead() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.followers.waitFor(e.written) > 0
}

func (e *Entry) read(q events.OutputQuery) (events.OutputReply, <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if q.Wait {
		e.followers.note(q.Follower, q.Offset)
		broadcast(&e.asked)
	}
	reply := e.page(q.Offset)
	reply.Ended = e.record.Ended && reply.Next >= e.written
	return reply, e.more
}

// page returns the first output that is still kept at or after an offset.
func (e *Entry) page(offset int64) events.OutputReply {
	for _, s := range e.segments {
		if s.end <= offset {
			continue
		}
		from := max(offset, s.start)
		if chunks, next := s.read(from); len(chunks) > 0 {
			return events.OutputReply{Chunks: chunks, Next: next, Dropped: from - offset}
		}
	}
	next := max(offset, e.written)
	return events.OutputReply{Next: next, Dropped: next - offset}
}
