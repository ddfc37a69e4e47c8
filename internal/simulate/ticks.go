package simulate

import (
	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

const (
	// reviewGap is how often a server ticks while there is something to review.
	reviewGap = events.Time(1000)
	// maxIdleTicks ends a run that has only ticks left, once that many in a row have decided nothing.
	maxIdleTicks = 1000
)

// ticker knows when ticks come. A log's own ticks show when its server was late or down, but they suit only the
// config that it had. Once work meets another config, ticks come when a server would send them.
type ticker struct {
	// isRecorded is true while the log's ticks are used. differs is true while the config is not the log's.
	isRecorded, differs bool

	last     events.Time
	idle     int
	preempts bool
	// claims counts the reservations that stand, which a tick may move or end.
	claims int
}

// noteRecorded takes the config that the log has come to, and the one under test, if there is one.
func (t *ticker) noteRecorded(recorded, tested *events.Config) {
	t.differs = tested != nil && tested.Version() != recorded.Version()
}

func (t *ticker) isIdle() bool { return t.idle >= maxIdleTicks }

func (t *ticker) observe(fact events.Fact) {
	t.idle = 0
	switch f := fact.(type) {
	case *events.Configured:
		t.preempts = preempts(f.Config)
	case *events.Reserved:
		t.claims++
	case *events.Unreserved:
		t.claims--
	}
}

func preempts(c *events.Config) bool { return c.Preemption != nil && c.Preemption.Enabled }

// nextTick returns when a server would send its next tick. It skips ticks that could only refresh vetoes.
func (s *simulation) nextTick() events.Time {
	t, due, at := &s.ticker, s.cluster.Due(), never
	switch {
	case due.Wait == 0:
	case due.Wait > t.last:
		at = due.Wait
	default:
		at = t.last + reviewGap
	}
	if due.Review && (t.preempts || t.claims > 0) {
		at = min(at, t.last+reviewGap)
	}
	t.isRecorded = t.isRecorded && (!t.differs || len(s.jobs) == 0)
	switch end := s.trace.End; {
	case !t.isRecorded:
		return max(at, s.now)
	case s.trace.Period.EndsBefore(end + 1):
		return never
	default:
		return max(at, s.now, end)
	}
}

func (s *simulation) tick(lost []string) {
	s.ticker.last, s.ticker.idle = s.now, s.ticker.idle+1
	s.sendAfter(allocator.Losses{Nodes: lost}, "", &events.Tick{SpareNodes: true})
}
