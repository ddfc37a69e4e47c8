package state

import (
	"slices"

	"github.com/allot/allot/events"
)

// mostMishaps is how many nodes a request remembers.
const mostMishaps = 64

// Mishap is what has gone wrong for a request on one node, since its work last ran well there.
type Mishap struct {
	Node string `json:"node"`
	// Strikes is as in the last release there, and StruckAt is when that was.
	Strikes  int         `json:"strikes,omitempty"`
	StruckAt events.Time `json:"struck_at,omitempty"`
	// Until and Trial are as in the last [events.KeptOff]. KeptOff counts those that were not trials.
	Until   events.Time `json:"until,omitempty"`
	Trial   bool        `json:"trial,omitempty"`
	KeptOff int         `json:"kept_off,omitempty"`
	// FailedStart is the last one there, if there was any.
	FailedStart *FailedStart `json:"failed_start,omitempty"`
}

// FailedStart is a node's report that it could not start an allocation.
type FailedStart struct {
	Message string      `json:"message,omitempty"`
	At      events.Time `json:"at"`
	// N is that of its release, or 0 if the node was set aside already.
	N uint64 `json:"n,omitempty"`
}

// MishapOn returns what has gone wrong for the request on a node. It is zero if nothing has.
func (r *Request) MishapOn(node string) Mishap {
	if at := r.mishapAt(node); at >= 0 {
		return r.Mishaps[at]
	}
	return Mishap{}
}

func (r *Request) mishapAt(node string) int {
	return slices.IndexFunc(r.Mishaps, func(m Mishap) bool { return m.Node == node })
}

// NodesFailedToStartOn counts the nodes on which the request has failed to start.
func (r *Request) NodesFailedToStartOn() (nodes int) {
	for _, m := range r.Mishaps {
		if m.FailedStart != nil {
			nodes++
		}
	}
	return nodes
}

// KeptOff returns the nodes that a request is kept off now, and when that first changes, or 0.
func (s *State) KeptOff(r *Request) (nodes []string, until events.Time) {
	for _, m := range r.Mishaps {
		if m.Until > s.Now {
			nodes, until = append(nodes, m.Node), Earliest(until, m.Until)
		}
	}
	return nodes, until
}

// editMishap changes a node's record. A full list gives up its first node that the request has never been kept off, or else its first.
func (r *Request) editMishap(node string, change func(*Mishap)) {
	r.Mishaps = slices.Clone(r.Mishaps)
	if r.mishapAt(node) < 0 {
		if len(r.Mishaps) == mostMishaps {
			least := max(0, slices.IndexFunc(r.Mishaps, func(m Mishap) bool { return m.KeptOff == 0 }))
			r.Mishaps = slices.Delete(r.Mishaps, least, least+1)
		}
		r.Mishaps = append(r.Mishaps, Mishap{Node: node})
	}
	change(&r.Mishaps[r.mishapAt(node)])
}

// noteExit follows an allocation that has ended by itself.
func (s *State) noteExit(r *Request, n *Node, fact *events.Released) {
	ranWell := fact.Strikes == 0 && !fact.FailedToStart
	if at := r.mishapAt(n.Node); at >= 0 && (ranWell || fact.Strikes == 1) {
		r.Mishaps = slices.Concat(r.Mishaps[:at], r.Mishaps[at+1:])
	}
	if ranWell {
		return
	}
	r.editMishap(n.Node, func(m *Mishap) {
		m.Strikes, m.StruckAt = fact.Strikes, s.Now
		if fact.FailedToStart {
			m.FailedStart = s.failedStart(n, fact.Message)
		}
	})
}

func (s *State) failedStart(n *Node, message string) *FailedStart {
	failure := &FailedStart{Message: message, At: s.Now}
	if n.SetAside == nil {
		failure.N = s.N
	}
	return failure
}

func (s *State) keepOff(fact *events.KeptOff) {
	s.changes.Request = s.FindRequest(fact.Request)
	s.Request(s.changes.Request).editMishap(fact.Node, func(m *Mishap) {
		m.Until, m.Trial = fact.Until, fact.Trial
		if !fact.Trial {
			m.KeptOff++
		}
	})
}
