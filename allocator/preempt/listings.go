package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/invariants"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Listings caches the work on each node. Its records lie all over memory, so reading them is a large part of planning.
// The zero value is empty. It must be emptied when the state needs reindexing.
type Listings struct {
	nodes flat.Column[state.NodeID, *listing]
}

// listing is the work on a node. The victims have yet to be weighed.
type listing struct {
	victims []victim
	// usage leaves out the work that is stopping, which will be gone by stoppedBy.
	usage     state.Usage
	stoppedBy events.Time
	// fleeting is true if it has a gang or protected work. Those can change while the node does not.
	fleeting bool
}

// Observe follows a decision.
func (l *Listings) Observe(s *state.State, c *state.Changes) {
	if l.nodes.End() == 0 {
		return
	}
	*l.nodes.At(c.Node), *l.nodes.At(c.Retimed) = nil, nil
	if c.Reprioritized {
		for id := range s.OfRequest(s.Request(c.Request)) {
			*l.nodes.At(s.Allocation(id).Node) = nil
		}
	}
}

func (l *Listings) on(s *state.State, n *state.Node) *listing {
	cached := l.nodes.At(n.ID)
	if *cached == nil || (*cached).fleeting {
		*cached = list(s, n)
	} else if invariants.Enabled && invariants.Affordable(s.Objects()) {
		(*cached).verify(list(s, n))
	}
	return *cached
}

func (l *listing) verify(fresh *listing) {
	for i := range min(len(l.victims), len(fresh.victims)) {
		was, v := &l.victims[i], &fresh.victims[i]
		v.ran, v.loss, v.ending = was.ran, was.loss, was.ending
	}
	invariants.Equal("the work on a node", l, fresh)
}

func list(s *state.State, n *state.Node) *listing {
	work := slices.AppendSeq(make([]state.AllocationID, 0, n.Allocations.Len), s.OnNode(n))
	l := &listing{victims: victimsAmong(s, work), usage: n.Usage}
	l.fleeting = slices.ContainsFunc(l.victims, func(v victim) bool { return v.gang || v.protected })
	for _, id := range work {
		if a := s.Allocation(id); a.Stopping != "" {
			l.usage.Add(s.AskOf(a), a.GPUs, -1)
			l.stoppedBy = max(l.stoppedBy, a.Deadline)
		}
	}
	return l
}

// victimsAmong returns the victims in some work. The members of a gang are one.
func victimsAmong(s *state.State, work []state.AllocationID) []victim {
	// In short loops, the processor waits for many records at once.
	all := make([]victim, 0, len(work))
	for _, id := range work {
		if a := s.Allocation(id); a.Stopping == "" {
			all = append(all, victim{first: id, request: a.Request, born: a.Born, members: 1, here: 1})
		}
	}
	for i := range all {
		v, r := &all[i], s.Request(all[i].request)
		v.app, v.priority, v.gang, v.protected = r.App, r.Priority, r.Gang, r.Protection.Until != 0
	}
	victims, gangs := all[:0], map[state.RequestID]int{}
	for _, v := range all {
		if at, met := gangs[v.request]; met {
			victims[at].here++
			continue
		}
		if v.gang {
			gangs[v.request] = len(victims)
		}
		v.describe(s)
		victims = append(victims, v)
	}
	return victims
}

// describe adds the facts that take more than the allocation's record and its request's.
func (v *victim) describe(s *state.State) {
	a, r := s.Allocation(v.first), s.Request(v.request)
	v.ask, v.leaf = &s.Shape(r.Shape).Ask, s.UserAccount(a.UserAccount).Account
	v.exempt, v.protected = !*s.Leaf(r).Policy.Preemptible, v.protected && s.IsProtected(a)
	v.borrowed = v.leaf != r.Account && s.Borrowed(r, s.Node(a.Node))
	v.started, v.ends = a.Started, -1
	if a.ExpectedRun != 0 {
		v.ends = a.Started.Add(a.ExpectedRun)
	}
	if r.Gang {
		v.first, v.members = r.Allocations.First, int64(r.Running)
		v.born = s.Allocation(v.first).Born
	}
}
