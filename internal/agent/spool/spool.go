// Package spool keeps the output and exit codes of a node's commands on disk, within size limits.
// Nothing is synced, so a crash of the machine may lose output, or cause work to run again.
package spool

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/fsutil"
)

const (
	// minCharge is the smallest size that an entry counts for, which bounds the number of entries.
	minCharge = 64 << 10
	nameBytes = 16
)

// ErrInUse means that another process has locked the folder.
var ErrInUse = errors.New("it is in use")

// Limits are sizes in bytes.
type Limits struct {
	// Each bounds the output of one allocation. The latest output is kept.
	Each int64
	// Ended bounds the total output of ended allocations. The oldest are deleted first.
	Ended int64
}

// Spool is a folder of entries. It is safe for concurrent use.
type Spool struct {
	dir    string
	limits Limits
	logger *slog.Logger
	lock   *flock.Flock

	mu      sync.Mutex
	entries map[events.AllocationID]*Entry
	// ended is in the order of ending. charged is the sum of their charges.
	ended   []*Entry
	charged int64
}

// Open locks a folder, and loads the entries that earlier agents left there.
// It calls interrupted with the markers of the commands whose end was never recorded.
func Open(dir string, limits Limits, logger *slog.Logger, interrupted func(markers []string)) (*Spool, error) {
	s := &Spool{
		dir: filepath.Join(dir, "allocations"), limits: limits, logger: logger,
		lock: flock.New(filepath.Join(dir, "agent.lock")), entries: map[events.AllocationID]*Entry{},
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	if err := fsutil.MakePrivate(s.dir); err != nil {
		logger.Warn("other users of this machine may be able to read the commands' output", "cause", err)
	}
	if locked, err := s.lock.TryLock(); !locked {
		return nil, cmp.Or(err, ErrInUse)
	}
	found, err := s.load()
	if err != nil {
		s.Close()
		return nil, err
	}
	s.adopt(found, interrupted)
	return s, nil
}

// Close unlocks the folder.
func (s *Spool) Close() { _ = s.lock.Unlock() }

func (s *Spool) load() (found []*Entry, err error) {
	folders, err := os.ReadDir(s.dir)
	for _, folder := range folders {
		if name, err := hex.DecodeString(folder.Name()); err != nil || len(name) != nameBytes {
			continue // not ours to delete
		}
		e := s.newEntry(folder.Name())
		if err := e.load(); err != nil {
			s.logger.Warn("deleting output that cannot be read", "folder", e.dir, "cause", err)
			e.remove()
		} else {
			found = append(found, e)
		}
	}
	return found, err
}

func (s *Spool) adopt(found []*Entry, interrupted func(markers []string)) {
	slices.SortFunc(found, func(a, b *Entry) int { return cmp.Compare(a.record.Started, b.record.Started) })
	var markers []string
	for _, e := range found {
		if !e.record.Ended {
			markers = append(markers, e.record.Marker)
		}
	}
	interrupted(markers)
	for _, e := range found {
		s.entries[e.record.Allocation] = e
		if e.record.Ended {
			s.retire(e)
		} else {
			e.End(nil)
		}
	}
}

// Begin creates an allocation's entry, replacing any older one with the same id. The marker identifies the
// allocation's processes. If the disk fails, the entry drops its output, and the command can still run.
func (s *Spool) Begin(id events.AllocationID, started events.Time, marker string) *Entry {
	name := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", id, started, marker))
	e := s.newEntry(hex.EncodeToString(name[:nameBytes]))
	e.record = record{Allocation: id, Started: started, Marker: marker}
	e.followers.note(0, 0) // whoever submitted it may be about to ask
	e.warn(cmp.Or(os.Mkdir(e.dir, 0o700), e.save()))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries[id] = e
	return e
}

// retire adds an entry to the ended ones. While they exceed the limit, it deletes the oldest of the others, unless they are being read.
func (s *Spool) retire(e *Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.charged += e.charge()
	s.ended = slices.DeleteFunc(s.ended, func(old *Entry) bool {
		if s.charged <= s.limits.Ended || old.isBeingRead() {
			return false
		}
		s.charged -= old.charge()
		if s.entries[old.record.Allocation] == old {
			delete(s.entries, old.record.Allocation)
		}
		old.remove()
		return true
	})
	s.ended = append(s.ended, e)
}

// find returns an allocation's entry, or nil. A started of 0 matches any start time.
func (s *Spool) find(id events.AllocationID, started events.Time) *Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[id]; e != nil && (started == 0 || started == e.record.Started) {
		return e
	}
	return nil
}

// ExitCode returns an allocation's exit code, if its command ended by itself.
func (s *Spool) ExitCode(a events.AllocationView) (exitCode int, completed bool) {
	e := s.find(a.Allocation, a.Started)
	if e == nil {
		return 0, false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.record.ExitCode == nil {
		return 0, false
	}
	return *e.record.ExitCode, true
}

// Read returns a page of output, and a channel that is closed once there is more.
func (s *Spool) Read(q events.OutputQuery) (events.OutputReply, <-chan struct{}) {
	e := s.find(q.Allocation, q.Started)
	if e == nil {
		return events.OutputReply{Error: &events.Refusal{Code: events.CodeNotFound, Message: "the node has no output of that allocation"}}, nil
	}
	return e.read(q)
}
