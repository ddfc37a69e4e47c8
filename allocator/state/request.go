package state

import (
	"cmp"
	"iter"
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/events"
)

// Request is a request that has been accepted and has not finished.
type Request struct {
	ID          events.RequestID
	Handle      RequestID
	Shape       ShapeID
	App         AppID
	UserAccount UserAccountID
	// Account is its leaf's, on the partition that it is for.
	Account AccountID

	Progress
	*Terms

	Count, Priority, Running int32
	// MaxRunning is 0 for no limit.
	MaxRunning int32

	Digest, Payload string
	Estimate        events.Duration
	MaxWait         *events.Duration
	Gang, Requeue   bool
	// Blocked is true while it waits for its After or its NotBefore.
	Blocked bool
	// Mishaps is replaced, never changed.
	Mishaps []Mishap

	Allocations flat.List[AllocationID] // the oldest first
	// Claims has the most senior first. It is replaced, never changed.
	Claims  []ClaimID
	claimed int32 // the members of its claims on its own partition
	held    bool

	hasWaiters bool
	// putBack and failed count its entries among the tasks. Unfinished counts its edges, and doomedBy is 0 or 1 more than a place in After.
	putBack, failed, unfinished, doomedBy int32
}

// Progress is what has happened to a request that its allocations do not show.
type Progress struct {
	// Born is the number of the decision that accepted it. It orders requests by age.
	Born      uint64      `json:"born"`
	Submitted events.Time `json:"submitted"`
	// Started is the time of its first allocation. It is 0 if rules 1 granted that, as their checkpoints lack it.
	Started events.Time `json:"started,omitempty"`
	// WaitingSince is when it last began to wait.
	WaitingSince events.Time `json:"waiting_since"`
	// Granted counts all the allocations that it has had, and so is the number of its next one.
	Granted int `json:"granted"`
	// Ended counts those that ended and were not replaced.
	Ended int32 `json:"ended"`
	// Done counts those of them that succeeded. Next counts the indexes that have ever started, unless it is a gang.
	Done int32 `json:"done,omitempty"`
	Next int32 `json:"next,omitempty"`
	// Dropped counts those that max_wait has taken off the count, and no update has asked for again.
	Dropped int32 `json:"dropped,omitempty"`
	// Joined is when it was unblocked or last went to the back of the order, or 0. Rejoined is the n of the latter.
	Joined   events.Time `json:"joined,omitempty"`
	Rejoined uint64      `json:"rejoined,omitempty"`
	// Cancelling is true once it has been cancelled, while its work stops.
	Cancelling bool `json:"cancelling,omitempty"`
	// Outcome is what it will finish as, unless something worse happens.
	Outcome events.Outcome `json:"outcome"`
	Veto    Veto           `json:"veto"`
	// Failure is the release that its finished decision will name, or nil. It is replaced, never changed.
	Failure *events.Ending `json:"failure,omitempty"`
	// VetoChanged is when its veto was last replaced by another, or 0.
	VetoChanged events.Time `json:"veto_changed,omitempty"`
	// LeastRun is the least that it is expected to run, since it was preempted after it had overrun.
	LeastRun events.Duration `json:"least_run,omitempty"`
	// FirstStart is the earliest first start among the reservations that it has lost since its last grant. Its next one inherits it.
	FirstStart events.Time `json:"first_start,omitempty"`
	// Trusted is true if a clearing has counted on work that was not stopping, since its last grant.
	Trusted bool `json:"trusted,omitempty"`
	// EarnsTurns is true once it has been preempted, or has yielded. Paid is how much of its wait has paid for turns, in milliseconds.
	EarnsTurns bool        `json:"earns_turns,omitempty"`
	Paid       events.Time `json:"paid,omitempty"`
	Protection Protection  `json:"protection,omitempty"`
	// Leader is the node of rank 0, when a gang last started.
	Leader string `json:"leader,omitempty"`
}

// FirstGrant returns the time of the request's first allocation, or nil if it has had none or the time is not known.
func (p *Progress) FirstGrant() *events.Time {
	if p.Granted == 0 || p.Started < p.Submitted {
		return nil
	}
	return new(p.Started)
}

// Asked counts the allocations that it has asked for, with those that max_wait has dropped.
func (r *Request) Asked() int { return int(max(r.Count+r.Dropped, r.Ended)) }

// Missing counts the allocations that have still to start.
func (r *Request) Missing() int {
	if r.Cancelling {
		return 0
	}
	return int(max(0, r.Count-r.Ended-r.Running))
}

// Waiting counts the allocations that wait, for any reason. A gang waits whole, so none of it does while any member runs.
func (r *Request) Waiting() int {
	if r.Gang && r.Running > 0 {
		return 0
	}
	return r.Missing()
}

// Pending counts the allocations that wait and are not blocked. Only those have a place in the order.
func (r *Request) Pending() int {
	if r.Blocked {
		return 0
	}
	return r.Waiting()
}

// Wanted counts the pending allocations that max_running would let start now. Only those may have claims.
func (r *Request) Wanted() int {
	if r.MaxRunning == 0 {
		return r.Pending()
	}
	return min(r.Pending(), int(max(0, r.MaxRunning-r.Running)))
}

// Arrived returns when the request took its place in the order.
func (r *Request) Arrived() events.Time { return max(r.Submitted, r.Joined) }

// GangSize is how many allocations must start at once. It is 1 unless the request is a gang.
func (r *Request) GangSize() int {
	if r.Gang {
		return int(r.Count)
	}
	return 1
}

// Surplus counts the allocations that run beyond a count that was lowered.
func (r *Request) Surplus() int { return int(min(r.Running, max(0, r.Ended+r.Running-r.Count))) }

// Request returns a record. For handle 0 it is all zeros.
func (s *State) Request(id RequestID) *Request { return s.requests.At(id) }

// FindRequest returns the live request with that id, or 0.
func (s *State) FindRequest(id events.RequestID) RequestID {
	// The decisions of a step are mostly about one request.
	if s.Request(s.lastFound).ID != id {
		s.lastFound = s.requestsByID[id]
	}
	return s.lastFound
}

// Requests yields the live requests, the oldest first.
func (s *State) Requests() iter.Seq[RequestID] { return s.requestLinks.All(s.allRequests) }

// RequestsFrom is like Requests, from a live one on. From 0 it yields them all.
func (s *State) RequestsFrom(first RequestID) iter.Seq[RequestID] {
	return s.requestLinks.All(flat.List[RequestID]{First: cmp.Or(first, s.allRequests.First)})
}

// OfRequest yields a request's allocations, the oldest first.
func (s *State) OfRequest(r *Request) iter.Seq[AllocationID] {
	return s.ofRequestLinks.All(r.Allocations)
}

// Leaf returns the queue that a request is in.
func (s *State) Leaf(r *Request) *Queue { return s.Queue(s.Account(r.Account).Queue) }

// PartitionOf returns the partition that a request is for.
func (s *State) PartitionOf(r *Request) *Partition {
	return s.Partition(s.Account(r.Account).Partition)
}

// AccountsOf returns the accounts that a request could be charged to: its own, and then those that it may borrow through.
func (s *State) AccountsOf(r *Request) []AccountID {
	return append([]AccountID{r.Account}, s.Account(r.Account).Borrows...)
}

func (s *State) accept(a *events.Accepted) {
	progress := Progress{Born: s.N, Submitted: s.Now, WaitingSince: s.Now, Outcome: events.OutcomeCompleted}
	s.changes.Request, s.changes.BeganWaiting = s.addRequest(a, progress, s.N, s.N), true
	s.recall(s.Request(s.changes.Request))
	s.doomIfUnmeetable(s.Request(s.changes.Request))
	s.Pricing.learn(s.Shape(s.Request(s.changes.Request).Shape))
}

// addRequest takes the ages of the request's app and of its user, in case those have no other request.
func (s *State) addRequest(a *events.Accepted, progress Progress, appBorn, userBorn uint64) RequestID {
	user := a.Request.User()
	userAccount := s.retainUserAccount(a.Queue, a.Partition, user)
	id := s.requests.Add(Request{
		ID: a.Request, Shape: s.retainShape(a), UserAccount: userAccount, Account: s.UserAccount(userAccount).Account,
		Progress: progress, Terms: termsOf(a), Count: int32(a.Count), MaxRunning: int32(a.MaxRunning), Blocked: a.Blocked,
		Digest: a.Digest, Payload: a.Payload, Estimate: a.Estimate, MaxWait: a.MaxWait, Gang: a.Gang, Requeue: a.Requeue,
	})
	r := s.Request(id)
	r.Handle = id
	s.setPriority(r, a.Priority)
	r.App = s.joinApp(appKey{s.Account(r.Account).Queue, user, a.App}, appBorn, id)
	s.requestsByID[r.ID], s.lastFound = id, id
	s.requestLinks.Append(&s.allRequests, id)
	s.UserAccount(userAccount).join(userBorn)
	s.countPending(r, 0, r.Pending())
	s.countBlocked(r, 0, r.blockedCount())
	s.link(r)
	return id
}

func (s *State) setPriority(r *Request, priority int) {
	leaf := s.Leaf(r)
	r.Priority, leaf.LeastPriority = int32(priority), min(leaf.LeastPriority, int32(priority))
}

// edit changes a request, and keeps the counts of what waits in step.
func (s *State) edit(id events.RequestID, change func(*Request)) {
	s.changes.Request = s.FindRequest(id)
	r := s.Request(s.changes.Request)
	before, blocked := r.Pending(), r.blockedCount()
	change(r)
	s.countBlocked(r, blocked, r.blockedCount())
	s.countPending(r, before, r.Pending())
	if before == 0 && r.Pending() > 0 {
		r.WaitingSince, s.changes.BeganWaiting = s.Now, true
	}
	if r.IsHeld() && r.Wanted() > 0 {
		s.shrinkClearing(r, 0)
	}
}

func (s *State) countPending(r *Request, before, after int) {
	if before == after {
		return
	}
	for id := r.Account; id != 0; {
		a := s.Account(id)
		a.Pending += int64(after - before)
		s.Queue(a.Queue).Waiting += int32(min(after, 1) - min(before, 1))
		id = a.Parent
	}
}

func (s *State) update(r *Request, fact *events.Updated) {
	r.Dropped -= min(r.Dropped, max(0, int32(fact.Count)-r.Count))
	r.Count, s.changes.Reprioritized = int32(fact.Count), fact.Priority != int(r.Priority)
	s.changes.Reranked = s.changes.Reprioritized && len(r.Claims) > 0
	s.setPriority(r, fact.Priority)
	if fact.MaxRunning != nil {
		r.MaxRunning = int32(*fact.MaxRunning)
	}
}

func (r *Request) cancel() { r.Cancelling, r.Outcome = true, events.OutcomeCancelled }

// drop gives up some waiting allocations. It takes them off the count, so that a later update can ask for them again.
func (r *Request) drop(count int) {
	r.Count, r.Dropped = r.Count-int32(count), r.Dropped+int32(count)
	r.worsen(events.OutcomeTimedOut)
}

var worstFirst = []events.Outcome{
	events.OutcomeCancelled, events.OutcomeTimedOut, events.OutcomeFailed,
	events.OutcomeLost, events.OutcomePreempted, events.OutcomeCompleted,
}

func isWorse(a, b events.Outcome) bool {
	return slices.Index(worstFirst, a) < slices.Index(worstFirst, b)
}

func (r *Request) worsen(outcome events.Outcome) {
	if isWorse(outcome, r.Outcome) {
		r.Outcome = outcome
	}
}

func (s *State) finish(f *events.Finished) {
	s.setDebt(f.Request.User(), f.PacedTo)
	id := s.FindRequest(f.Request)
	r := s.Request(id)
	s.ended.add(s.endedOf(r, f))
	s.countPending(r, r.Pending(), 0)
	s.countBlocked(r, r.blockedCount(), 0)
	s.unlink(r)
	s.tellWaiters(r, f.Outcome)
	s.dropTasks(r)
	s.UserAccount(r.UserAccount).requests--
	s.leaveApp(r.App, id)
	s.dropShape(r.Shape)
	s.dropUserAccount(r.UserAccount)
	delete(s.requestsByID, r.ID)
	s.requestLinks.Remove(&s.allRequests, id)
	s.requests.Remove(id)
	s.lastFound = 0
	s.changes.Request = id
}
