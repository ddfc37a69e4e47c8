package fit

import (
	"maps"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

const (
	// mostRemembered bounds the bytes of a memory. Past it, all is forgotten.
	mostRemembered = 128 << 20
	// entryBytes is what any entry counts as, since it keeps a shape's terms alive.
	entryBytes = 8 << 10
)

// memory holds the passes over the nodes that are worth keeping, so that a
// request pays for one once, and after that only for the nodes that change.
type memory struct {
	rankings map[question]*ranking
	censuses map[question]*census
	matches  flat.Column[state.ShapeID, *matches]
	bytes    int

	// changed has the nodes that have changed, in order, but for the first dropped of them.
	changed []state.NodeID
	dropped int
}

// question has what two requests must share for a pass to serve both.
type question struct {
	walk
	unreserved bool
	// These are set while there are reservations, which treat such requests differently.
	account  state.AccountID
	estimate events.Duration
	holder   uint64
}

func (p *Probe) questionOn(partition state.PartitionID) question {
	q := question{walk: p.walkOn(partition), unreserved: p.unreserved}
	q.refunds = 0
	if r := p.request; len(p.j.s.Holders()) > 0 {
		q.account, q.estimate = r.Account, r.Estimate
		if r.Reservation != nil {
			q.holder = r.Born
		}
	}
	return q
}

// makeRoom comes before an entry is added or grows.
func (m *memory) makeRoom(bytes int) {
	if m.bytes > mostRemembered {
		m.rankings, m.censuses, m.matches, m.bytes = nil, nil, flat.Column[state.ShapeID, *matches]{}, 0
	}
	m.bytes += entryBytes + bytes
}

func (m *memory) end() int { return m.dropped + len(m.changed) }

// note records changed nodes, and forgets the passes that are so far behind that a new one would cost less.
func (m *memory) note(changed []state.NodeID, nodes int) {
	if len(m.rankings)+len(m.censuses) == 0 {
		return
	}
	if kept := nodes + 64; len(m.changed) > 2*kept {
		m.dropped, m.changed = m.end()-kept, m.changed[len(m.changed)-kept:]
		maps.DeleteFunc(m.rankings, func(_ question, r *ranking) bool { return r.at < m.dropped })
		maps.DeleteFunc(m.censuses, func(_ question, c *census) bool { return c.at < m.dropped })
	}
	m.changed = append(m.changed, changed...)
}

// pass is what a pass over the nodes rests on.
type pass struct {
	// at is the end of the changes that it has taken in.
	at int
	// effort is what it costs to do without it.
	effort   int64
	bookings uint64
	stances  map[state.RequestID]stance
}

// updateEffort is about what it costs to take in one changed node.
const updateEffort = 4 * state.CheckEffort

func (j *Judge) newPass() pass { return pass{at: j.memory.end(), bookings: j.bookings} }

// holds reports whether only changed nodes have outdated the pass, and few enough to be worth taking in.
func (s *pass) holds(p *Probe) bool {
	if s.bookings != p.j.bookings || int64(p.j.memory.end()-s.at)*updateEffort > s.effort {
		return false
	}
	for holder, was := range s.stances {
		if p.stanceTo(holder) != was {
			return false
		}
	}
	return true
}

// news returns the nodes that have changed since it was last called.
func (s *pass) news(m *memory) []state.NodeID {
	from := s.at
	s.at = m.end()
	return m.changed[from-m.dropped:]
}

// restOn notes that the pass depends on how a reservation treats the request.
func (s *pass) restOn(p *Probe, holder state.RequestID) stance {
	st, met := s.stances[holder]
	if !met {
		if s.stances == nil {
			s.stances = map[state.RequestID]stance{}
		}
		st = p.stanceTo(holder)
		s.stances[holder] = st
	}
	return st
}
