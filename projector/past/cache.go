package past

import (
	"slices"
	"sync"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
)

// Each moment is a whole copy of the state, so the cache is small, and is emptied when it goes unused.
const (
	maxMoments = 4
	keepFor    = 5 * time.Minute
)

// moment is a rebuilt state. The zero value means none.
type moment struct {
	view *projector.Projector
	at   events.Moment
	// next is the header of the following input, if that has been read.
	next *events.Input
}

// answers reports whether m, which must not be past the target, is exactly the target's moment. last is the log's last input.
func (m moment) answers(t target, last uint64) bool {
	return m.view != nil && (t.endsAt(m.at.Seq) || m.at.Seq >= last || m.next != nil && !t.includes(m.next.Seq, m.next.Time))
}

// cache holds the most recently used moments, so that further pages and queries need no rebuild.
type cache struct {
	mu      sync.Mutex
	moments []moment // least recently used first
	idle    *time.Timer
}

// nearest returns the latest moment that is not past the target.
func (s *cache) nearest(t target) (best moment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.moments {
		if m.at.Seq > best.at.Seq && t.includes(m.at.Seq, m.at.Time) {
			best = m
		}
	}
	if best.view != nil {
		s.use(best)
	}
	return best
}

func (s *cache) put(m moment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.use(m)
}

func (s *cache) use(m moment) {
	s.moments = append(slices.DeleteFunc(s.moments, func(other moment) bool { return other.at.Seq == m.at.Seq }), m)
	s.moments = slices.Delete(s.moments, 0, max(0, len(s.moments)-maxMoments))
	if s.idle == nil {
		s.idle = time.AfterFunc(keepFor, s.clear)
	}
	s.idle.Reset(keepFor)
}

func (s *cache) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle != nil {
		s.idle.Stop()
	}
	s.moments = nil
}
