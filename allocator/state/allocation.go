package state

import (
	"iter"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// Allocation is an allocation that runs.
type Allocation struct {
	Request RequestID
	Node    NodeID
	// UserAccount is what it is charged to: its user's totals, in its leaf, on its node's partition.
	UserAccount UserAccountID
	K           int
	// Born is the number of the decision that granted it.
	Born    uint64
	Started events.Time
	GPUs    []int
	Rank    int // in a gang
	Index   int
	earlier *Task // nil on a first attempt

	// These are as in [events.Allocated].
	ExpectedRun events.Duration
	DueUntil    events.Time
	// Stopping is set once it has been told to stop, by Deadline.
	Stopping events.StopReason
	Deadline events.Time
}

// allocationKey indexes every allocation but a request's number 0. Most requests have no other, and
// that one is first in the request's list.
type allocationKey struct {
	request int64 // a RequestID, widened so that the key has no padding and hashes as plain memory
	k       int
}

// Allocation returns a record.
func (s *State) Allocation(id AllocationID) *Allocation { return s.allocations.At(id) }

// FindAllocation returns the running allocation with that id, or 0.
func (s *State) FindAllocation(id events.AllocationID) AllocationID {
	request, k := id.Split()
	r := s.FindRequest(request)
	if oldest := s.Request(r).Allocations.First; s.Allocation(oldest).K == k {
		return oldest
	}
	return s.allocationsByKey[allocationKey{int64(r), k}]
}

// Grant describes a request's k-th allocation on a node.
func (s *State) Grant(r *Request, k int, n *Node) events.Grant {
	return events.Grant{
		Allocation: r.ID.Allocation(k), Request: r.ID, Queue: s.Leaf(r).Path,
		Partition: n.Partition, Node: n.Node, Resources: s.Shape(r.Shape).Resources,
	}
}

// Borrowed reports whether a request would be a borrower on a node.
func (s *State) Borrowed(r *Request, n *Node) bool {
	return s.PartitionOf(r).Name == events.DefaultPartition && s.Policy.IsShared(n.Partition)
}

func (s *State) allocate(fact *events.Allocated) {
	s.setDebt(fact.Request.User(), fact.PacedTo)
	s.edit(fact.Request, func(r *Request) {
		_, k := fact.Allocation.Split()
		a := Allocation{Request: s.changes.Request, Node: s.FindNode(fact.Node), K: k, Born: s.N, Started: s.Now, GPUs: fact.GPUs}
		a.ExpectedRun, a.DueUntil = fact.ExpectedRun, fact.DueUntil
		if r.Granted == 0 && s.Rules != 1 {
			r.Started = s.Now
		}
		r.Granted = k + 1
		if fact.Rank != nil {
			a.Rank, r.Leader = *fact.Rank, fact.Leader
		}
		if fact.Index != nil {
			s.takeTask(r, &a, *fact.Index)
		}
		s.addAllocation(a)
		s.protect(r, k, fact.ProtectedUntil)
		r.Trusted, r.FirstStart = false, 0
		if r.IsHeld() {
			s.shrinkClearing(r, a.Node)
		}
	})
}

func (s *State) addAllocation(a Allocation) {
	r, n := s.Request(a.Request), s.Node(a.Node)
	a.UserAccount = s.retainUserAccountOn(r, n)
	id := s.allocations.Add(a)
	if a.K > 0 {
		s.allocationsByKey[allocationKey{int64(a.Request), a.K}] = id
	}
	s.onNodeLinks.Append(&n.Allocations, id)
	s.ofRequestLinks.Append(&r.Allocations, id)
	s.inAccountLinks.Append(&s.accountOf(&a).allocations, id)
	r.Running++
	s.remember(&a, +1)
	s.charge(id, +1)
	s.countInService(n, s.AskOf(&a), +1)
	if a.Stopping != "" {
		s.stoppingLinks.Append(&s.stopping, id)
	}
	s.changes.Allocation = id
}

// accountOf returns the account that an allocation is charged to.
func (s *State) accountOf(a *Allocation) *Account {
	return s.Account(s.UserAccount(a.UserAccount).Account)
}

// AskOf returns what an allocation uses.
func (s *State) AskOf(a *Allocation) *resource.Vector {
	return &s.Shape(s.Request(a.Request).Shape).Ask
}

func (s *State) retainUserAccountOn(r *Request, n *Node) UserAccountID {
	if n.PartitionID != s.Account(r.Account).Partition {
		return s.retainUserAccount(s.Leaf(r).Path, n.Partition, r.ID.User())
	}
	s.UserAccount(r.UserAccount).refs++
	return r.UserAccount
}

func (s *State) release(fact *events.Released) {
	id := s.FindAllocation(fact.Allocation)
	a := s.Allocation(id)
	s.edit(fact.Request, func(r *Request) {
		s.settleIndex(r, a, fact)
		if fact.Reason == events.ReleaseCompleted {
			s.noteExit(r, s.Node(a.Node), fact)
		}
		if fact.Reason == events.ReleaseCompleted && fact.ExitCode == 0 {
			s.learn(r, s.Now-a.Started)
		}
		if fact.Requeued && r.RequeueAtMaxRun && a.Stopping == events.StopMaxRun {
			// It goes to the back. Otherwise it would take its own room again at once, and the limit would free nothing.
			r.Joined, r.Rejoined, r.Paid = s.Now, s.N, 0
			s.changes.Reranked = len(r.Claims) > 0
		}
		r.LeastRun = max(r.LeastRun, fact.LeastRun)
		r.EarnsTurns = r.EarnsTurns || fact.Reason == events.ReleasePreempted
		r.Running--
		s.ofRequestLinks.Remove(&r.Allocations, id)
	})
	if a.Stopping != "" {
		s.stoppingLinks.Remove(&s.stopping, id)
	}
	s.remember(a, -1)
	s.charge(id, -1)
	s.countInService(s.Node(a.Node), s.AskOf(a), -1)
	s.inAccountLinks.Remove(&s.accountOf(a).allocations, id)
	s.dropUserAccount(a.UserAccount)
	s.onNodeLinks.Remove(&s.Node(a.Node).Allocations, id)
	delete(s.allocationsByKey, allocationKey{int64(a.Request), a.K})
	s.allocations.Remove(id)
	s.changes.Allocation, s.changes.Freed = id, true
}

// settleIndex ends the index of an allocation that is released, or puts it back. Under rules 1 there were only counts.
func (s *State) settleIndex(r *Request, a *Allocation, fact *events.Released) {
	forGood := !fact.Requeued && r.Surplus() == 0
	switch {
	case fact.Index == nil:
	case forGood:
		s.endTask(r, a.Index, fact)
		r.noteFailure(fact)
	default:
		s.putBack(r, a, fact)
	}
	if forGood {
		r.Ended++
		r.worsen(outcomeOf(fact))
	}
	if fact.Requeued && r.Gang {
		r.Ended, r.Done = 0, 0 // the members that were done run again with the rest
	}
}

// warn notes that an allocation has been told to stop.
func (s *State) warn(id AllocationID, reason events.StopReason, deadline events.Time) {
	a := s.Allocation(id)
	if a.Stopping == "" {
		s.stoppingLinks.Append(&s.stopping, id)
	}
	s.countEnding(a, -1)
	a.Stopping, a.Deadline = reason, deadline
	s.countEnding(a, +1)
	s.changes.Allocation, s.changes.Retimed = id, a.Node
}

// Stopping yields the allocations that have been told to stop, in no fixed order.
func (s *State) Stopping() iter.Seq[AllocationID] { return s.stoppingLinks.All(s.stopping) }

func outcomeOf(fact *events.Released) events.Outcome {
	switch {
	case fact.Reason == events.ReleaseCancelled:
		return events.OutcomeCancelled
	case fact.Overran:
		return events.OutcomeFailed
	case fact.Reason == events.ReleaseLost:
		return events.OutcomeLost
	case fact.Reason == events.ReleasePreempted:
		return events.OutcomePreempted
	case fact.ExitCode != 0:
		return events.OutcomeFailed
	}
	return events.OutcomeCompleted
}

// charge adds an allocation to every total or, if times is -1, takes it out.
func (s *State) charge(id AllocationID, times int64) {
	a := s.Allocation(id)
	s.countEnding(a, times)
	r, n := s.Request(a.Request), s.Node(a.Node)
	ask := &s.Shape(r.Shape).Ask
	s.Used.Add(ask, times)
	n.Add(ask, a.GPUs, times)
	s.updateRoom(n)
	s.chargeApp(s.App(r.App), ask, n, times)
	s.countShared(r, n, int32(times))
	s.chargeUserAccount(s.UserAccount(a.UserAccount), ask, times)
	s.Version++
	s.changes.Node, s.changes.App, s.changes.Account = a.Node, r.App, s.UserAccount(a.UserAccount).Account
}

func (s *State) chargeUserAccount(t *UserAccount, ask *resource.Vector, times int64) {
	t.Used.Add(ask, times)
	t.Running += int32(times)
	for id := t.Account; id != 0; {
		account := s.Account(id)
		account.Used.Add(ask, times)
		account.Running += times
		id = account.Parent
	}
}

// moveCharge moves an allocation's charge to the partition that its node is in now.
func (s *State) moveCharge(id AllocationID) {
	a := s.Allocation(id)
	before := a.UserAccount
	s.countEnding(a, -1)
	s.remember(a, -1)
	s.inAccountLinks.Remove(&s.accountOf(a).allocations, id)
	a.UserAccount = s.retainUserAccountOn(s.Request(a.Request), s.Node(a.Node))
	s.inAccountLinks.Append(&s.accountOf(a).allocations, id)
	s.chargeUserAccount(s.UserAccount(before), s.AskOf(a), -1)
	s.chargeUserAccount(s.UserAccount(a.UserAccount), s.AskOf(a), +1)
	s.countEnding(a, +1)
	s.remember(a, +1)
	s.outdated.reranked = s.outdated.reranked || a.UserAccount != before
	s.dropUserAccount(before)
}
