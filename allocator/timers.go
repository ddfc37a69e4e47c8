package allocator

import (
	"cmp"
	"iter"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// timerKind says what happens when a timer is due. Each kind is handled at its own point of a step.
type timerKind int

const (
	// These are set for a waiting request.
	waitEnds     timerKind = iota // a check relaxes, or the request may preempt
	maxWaitEnds                   // the request is dropped
	clearingEnds                  // its clearing lapses

	// This is set for a blocked request, once it depends on no other or never can start.
	blockEnds
	// This is set for a request that has failed to start on some node. See set_aside.go.
	startIsShown
	// This is set for a request that runs on a turn.
	protectionEnds
	// These are set for an allocation.
	maxRunEnds // it is told to stop
	graceEnds  // it is released
	// This is set for a node. A window begins or ends, or its time set aside does.
	serviceChanges
	// These are set for the whole cluster.
	bookingChanges // a booking begins or ends
	recheck        // time alone may let work be placed, or change a veto
	tickWanted     // a tick will have something to do
	timerKinds
)

// wholeCluster is the subject of a timer that is for no request or allocation.
const wholeCluster = 1

// timers is the queue of deadlines, in order of kind, then time, then the age of the subject. A subject has at most one timer of each kind.
type timers [timerKinds]struct {
	queue flat.Forest[int32, deadline, struct{}]
	root  int32
}

// deadline is when a timer is due. The zero value is no timer.
type deadline struct {
	at   events.Time
	born uint64
}

// deadlineAt treats a time of 0 as never.
func deadlineAt(at events.Time, born uint64) deadline {
	if at == 0 {
		return deadline{}
	}
	return deadline{at, born}
}

func (t *timers) clear(kinds ...timerKind) {
	for _, kind := range kinds {
		t[kind].root = 0
		t[kind].queue = flat.NewPlainForest[int32](func(a, b *deadline) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.born, b.born)) })
	}
}

func (t timers) clone() timers {
	for kind := range t {
		t[kind].queue = t[kind].queue.Clone()
	}
	return t
}

// set replaces a subject's timer of one kind.
func (t *timers) set(kind timerKind, subject int32, to deadline) {
	k := &t[kind]
	if k.root != 0 && *k.queue.Key(subject) != (deadline{}) {
		if *k.queue.Key(subject) == to {
			return
		}
		k.queue.Remove(&k.root, subject)
		*k.queue.Key(subject) = deadline{}
	}
	if to != (deadline{}) {
		k.queue.Insert(&k.root, subject, to, struct{}{})
	}
}

// first returns the subject of a kind's earliest timer and its time, or zeros.
func (t *timers) first(kind timerKind) (subject int32, at events.Time) {
	if t[kind].root == 0 {
		return 0, 0
	}
	subject = t[kind].queue.First(t[kind].root, nil)
	return subject, t[kind].queue.Key(subject).at
}

// due yields the subjects whose timers are due by a given time. The caller must move or clear each timer.
func (t *timers) due(kind timerKind, by events.Time) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for subject, at := t.first(kind); subject != 0 && at <= by && yield(subject); subject, at = t.first(kind) {
		}
	}
}

// earliest returns when the first timer of some kinds is due, or 0.
func (t *timers) earliest(kinds ...timerKind) (next events.Time) {
	for _, kind := range kinds {
		_, at := t.first(kind)
		next = state.Earliest(next, at)
	}
	return next
}

// setRequestTimers follows a change to a request, which may have finished.
func (a *Allocator) setRequestTimers(id state.RequestID) {
	var wait, maxWait, clearing deadline
	r := a.s.Request(id)
	if r.Pending() > 0 {
		wait = deadlineAt(a.nextWaitEnd(r), r.Born)
		if r.MaxWait != nil {
			maxWait = deadline{r.WaitingSince.Add(*r.MaxWait), r.Born}
		}
	}
	if r.IsHeld() {
		clearing = deadline{a.s.Claim(r.Claims[0]).Deadline, r.Born}
	}
	a.timers.set(waitEnds, int32(id), wait)
	a.timers.set(maxWaitEnds, int32(id), maxWait)
	a.timers.set(clearingEnds, int32(id), clearing)
	a.timers.set(protectionEnds, int32(id), deadlineAt(r.Protection.Until, r.Born))
	a.timers.set(blockEnds, int32(id), deadlineAt(a.blockEnd(r), r.Born))
	a.timers.set(startIsShown, int32(id), deadlineAt(a.startShownAt(r), r.Born))
}

func (a *Allocator) nextWaitEnd(r *state.Request) events.Time {
	next := state.Earliest(rules.NextWaitEnd(a.s, r), rules.NextAvoidanceEnd(a.s, r))
	if at := a.mayPreemptAt(r); at > a.s.Now && a.s.Policy.Preemption.Enabled {
		return state.Earliest(next, at)
	}
	return next
}

// setAllocationTimers follows a change to an allocation, which may have ended.
func (a *Allocator) setAllocationTimers(id state.AllocationID) {
	var maxRun, grace deadline
	if allocation := a.s.Allocation(id); allocation.Stopping != "" {
		grace = deadline{allocation.Deadline, allocation.Born}
	} else if allocation.Request != 0 {
		if limit := a.s.MaxRunOf(a.s.Request(allocation.Request)); limit != 0 {
			maxRun = deadline{allocation.Started.Add(limit), allocation.Born}
		}
	}
	a.timers.set(maxRunEnds, int32(id), maxRun)
	a.timers.set(graceEnds, int32(id), grace)
}

// setNodeTimer follows a change to a node, which may have gone. Nodes that are due together are sorted by name later.
func (a *Allocator) setNodeTimer(id state.NodeID) {
	a.timers.set(serviceChanges, int32(id), deadlineAt(nextServiceChange(a.s.Node(id).NodeDescription), uint64(id)))
}

func (a *Allocator) setClusterTimer(kind timerKind, at events.Time) {
	a.timers.set(kind, wholeCluster, deadlineAt(at, wholeCluster))
}

// resetTimers sets the timers of every request, allocation, node and booking from the state.
func (a *Allocator) resetTimers() {
	a.timers.clear(waitEnds, maxWaitEnds, clearingEnds, blockEnds, startIsShown, protectionEnds, maxRunEnds, graceEnds, serviceChanges, bookingChanges)
	a.setClusterTimer(bookingChanges, a.nextBookingChange())
	for id := range a.s.NodesFrom("") {
		a.setNodeTimer(id)
	}
	for id := range a.s.Requests() {
		a.setRequestTimers(id)
		for allocation := range a.s.OfRequest(a.s.Request(id)) {
			a.setAllocationTimers(allocation)
		}
	}
}

// endWaits handles the timers that decide nothing themselves, and only let work be placed.
func (a *Allocator) endWaits() {
	for id := range a.timers.due(waitEnds, a.s.Now) {
		a.refile(&state.Changes{Request: state.RequestID(id)})
		a.noteChange()
	}
	for range a.timers.due(recheck, a.s.Now) {
		a.setClusterTimer(recheck, 0)
		a.order.BringBack(order.UntilTimer)
		a.noteChange()
	}
}

// Due says when a tick could next decide something. A time of 0 is never.
type Due struct {
	// Wait is when a wait, a grace or a max_run ends, a window or a booking begins or ends, or a lost node is to be forgotten.
	Wait events.Time
	// NodeLoss is when a node will have been silent for too long. It stays due after a tick that spares nodes.
	NodeLoss events.Time
	// Review is true while vetoes may be out of date. A tick is then due every second.
	Review bool
	// Open is true until the log has a decision that stops a server with older rules. A tick can ask for one.
	Open bool
}

// Due returns when a tick is due. Lost and silent nodes need no timers: the state lists them by their last heartbeat, and by when they were lost.
func (a *Allocator) Due() Due {
	_, forget := a.nextForgotten()
	due := Due{
		Wait:     state.Earliest(a.timers.earliest(maxRunEnds, graceEnds, protectionEnds, blockEnds, startIsShown, serviceChanges, bookingChanges), forget),
		NodeLoss: a.nextNodeLoss(), Open: a.s.N > 0 && !a.s.Opened || a.Outdated(),
	}
	if a.s.WaitingRequests() > 0 {
		due.Wait = state.Earliest(due.Wait, a.timers.earliest(waitEnds, maxWaitEnds, clearingEnds, recheck, tickWanted))
		due.Review = a.unplaced || !a.review.complete
	}
	return due
}
