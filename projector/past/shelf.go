package past

import (
	"slices"
	"sync"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
)

// Each moment is a whole copy of the state, so few are kept, and only while somebody is asking.
const (
	maxMoments = 4
	keepFor    = 5 * time.Minute
)

// moment is a state that has been rebuilt. The zero moment is none.
type moment struct {
	view *projector.Projector
	at   events.Moment
	// next is the header of the input after it, if that has been read.
	next *events.Input
}

// answers reports whether a moment that the target takes is the last that it takes, of a log that ends with an input.
func (m moment) answers(t target, last uint64) bool {
	return m.view != nil && (t.endsAt(m.at.Seq) || m.at.Seq >= last || m.next != nil && !t.takes(m.next.Seq, m.next.Time))
}

// shelf holds the moments that were asked for last, so that further pages and questions cost no rebuilding.
type shelf struct {
	mu      sync.Mutex
	moments []moment // the last to be used is last
	idle    *time.Timer
}

// nearest returns the latest moment that the target takes.
func (s *shelf) nearest(t target) (best moment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.moments {
		if m.at.Seq > best.at.Seq && t.takes(m.at.Seq, m.at.Time) {
			best = m
		}
	}
	if best.view != nil {
		s.use(best)
	}
	return best
}

func (s *shelf) put(m moment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.use(m)
}

func (s *shelf) use(m moment) {
	s.moments = append(slices.DeleteFunc(s.moments, func(other moment) bool { return other.at.Seq == m.at.Seq }), m)
	s.moments = slices.Delete(s.moments, 0, max(0, len(s.moments)-maxMoments))
	if s.idle == nil {
		s.idle = time.AfterFunc(keepFor, s.clear)
	}
	s.idle.Reset(keepFor)
}

func (s *shelf) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle != nil {
		s.idle.Stop()
	}
	s.moments = nil
}
