package state

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/allot/allot/events"
)

// edge is one dependency of a blocked request, on a request that is still live. Both are named by their Born.
type edge struct {
	on, waiter uint64
	// at is its place in the waiter's After.
	at     int32
	handle RequestID // of the waiter
}

func newEdges() *btree.BTreeG[edge] {
	before := func(a, b edge) bool {
		return cmp.Or(cmp.Compare(a.on, b.on), cmp.Compare(a.waiter, b.waiter), cmp.Compare(a.at, b.at)) < 0
	}
	return btree.NewBTreeGOptions(before, btree.Options{NoLocks: true})
}

// Unfinished yields the live requests that a blocked request waits for, each with its place in After.
func (s *State) Unfinished(r *Request) iter.Seq2[int, *Request] {
	return func(yield func(int, *Request) bool) {
		for i := 0; i < len(r.After) && r.Blocked; i++ {
			// A later request may have reused the id of one that finished.
			if other := s.Request(s.requestsByID[events.RequestID(r.After[i].Request)]); other.Born != 0 && other.Born < r.Born && !yield(i, other) {
				return
			}
		}
	}
}

// UnfinishedCount counts what [State.Unfinished] yields.
func (r *Request) UnfinishedCount() int { return int(r.unfinished) }

// DoomedBy returns a dependency of a blocked request that can no longer come true, or "". The request is then skipped in the same step.
func (r *Request) DoomedBy() events.RequestID {
	if r.doomedBy == 0 {
		return ""
	}
	return events.RequestID(r.After[r.doomedBy-1].Request)
}

func (r *Request) doom(at int) { r.doomedBy = cmp.Or(r.doomedBy, int32(at)+1) }

// CanBeMet is false if a dependency is on a request that has finished in the wrong way. A live one is not judged before its end,
// even if that is certain. A later step that tidies up could otherwise run beside it.
func (s *State) CanBeMet(d events.Dependency) bool {
	other := events.RequestID(d.Request)
	ended := s.FindEnded(other)
	return s.requestsByID[other] != 0 || ended == nil || d.On.Accepts(ended.Outcome)
}

// doomIfUnmeetable is for a request that has just been accepted.
func (s *State) doomIfUnmeetable(r *Request) {
	if at := slices.IndexFunc(r.After, func(d events.Dependency) bool { return !s.CanBeMet(d) }); at >= 0 {
		r.doom(at)
	}
}

func (s *State) link(r *Request) {
	for at, other := range s.Unfinished(r) {
		s.edges.Set(edge{other.Born, r.Born, int32(at), r.Handle})
		r.unfinished++
		other.hasWaiters = true
	}
}

func (s *State) unlink(r *Request) {
	for at, other := range s.Unfinished(r) {
		s.edges.Delete(edge{on: other.Born, waiter: r.Born, at: int32(at)})
	}
	r.unfinished, r.doomedBy = 0, 0
}

// tellWaiters passes on how a request has ended.
func (s *State) tellWaiters(r *Request, outcome events.Outcome) {
	if !r.hasWaiters {
		return
	}
	var edges []edge
	s.edges.Ascend(edge{on: r.Born}, func(e edge) bool {
		if e.on == r.Born {
			edges = append(edges, e)
		}
		return e.on == r.Born
	})
	waiters := make([]RequestID, len(edges))
	for i, e := range edges {
		waiter := s.Request(e.handle)
		if !waiter.After[e.at].On.Accepts(outcome) {
			waiter.doom(int(e.at))
		}
		s.edges.Delete(e)
		waiter.unfinished--
		waiters[i] = e.handle
	}
	s.changes.Waiters = &waiters
}

func (s *State) unblock(r *Request) {
	s.unlink(r)
	r.Blocked, r.Joined = false, s.Now
}

// BlockedRequests counts the requests that are blocked.
func (s *State) BlockedRequests() int { return int(s.Queue(s.FindQueue(s.Policy.Root.Path)).Blocked) }

// blockedCount counts the allocations of a request that are blocked.
func (r *Request) blockedCount() int { return r.Waiting() - r.Pending() }

func (s *State) countBlocked(r *Request, before, after int) {
	for id := r.Account; id != 0 && before != after; {
		a := s.Account(id)
		a.Blocked += int64(after - before)
		s.Queue(a.Queue).Blocked += int32(min(after, 1) - min(before, 1))
		id = a.Parent
	}
}
