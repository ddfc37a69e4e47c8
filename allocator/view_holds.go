package allocator

import (
	"cmp"
	"iter"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Hold is a time for which some of a node is used, kept for someone, or closed.
type Hold struct {
	Kind HoldKind `json:"kind"`
	Node string   `json:"-"`
	// Request and Queue are empty for a hold that closes the node. Name is then a booking's id, or the reason.
	Request events.RequestID `json:"request,omitempty"`
	Queue   string           `json:"queue,omitempty"`
	Name    string           `json:"name,omitempty"`
	// GPUs, if any, are the only devices that it closes.
	GPUs []int `json:"gpus,omitempty"`
	// Amount is of the one resource that was asked about.
	Amount events.Quantity `json:"-"`
	From   events.Time     `json:"from"`
	// Until is 0 if no end is known.
	Until events.Time `json:"until,omitempty"`
	// OrEarlier is true if it may have begun before From, and Guessed if Until rests on neither an estimate nor past runs.
	OrEarlier bool `json:"or_earlier,omitempty"`
	Guessed   bool `json:"guessed,omitempty"`
	// Number is that of a running allocation within its request.
	Number int `json:"-"`
}

// HoldKind says what holds a node.
type HoldKind string

// The kinds of hold: allocations first, then claims, then what closes a node.
const (
	HoldEnded     HoldKind = "ended"
	HoldFailed    HoldKind = "failed"
	HoldLost      HoldKind = "lost"
	HoldPreempted HoldKind = "preempted"
	HoldRunning   HoldKind = "running"
	HoldForecast  HoldKind = "forecast"

	HoldReservation HoldKind = "reservation"
	HoldClearing    HoldKind = "clearing"

	HoldBooking     HoldKind = "booking"
	HoldMaintenance HoldKind = "maintenance"
	HoldUnhealthy   HoldKind = "unhealthy"
	HoldSetAside    HoldKind = "set_aside"
	HoldDown        HoldKind = "down"
)

// MoveClock moves a clone on to a later time without deciding anything, since the log's clock stands still between inputs.
func (a *Allocator) MoveClock(now events.Time) { a.begin(now, events.Input{Seq: a.s.Seq}) }

// Descriptions yields the nodes by name, lost ones too. They must not be changed.
func (a *Allocator) Descriptions() iter.Seq[*events.NodeDescription] {
	return func(yield func(*events.NodeDescription) bool) {
		for id := range a.s.NodesFrom("") {
			if !yield(a.s.Node(id).NodeDescription) {
				return
			}
		}
	}
}

// Holds visits all that holds a node, or is set to: running work until its expected end, claims, and closures.
// The log's clock stands still between inputs, so it takes the time.
func (a *Allocator) Holds(now events.Time, resource string, visit func(Hold)) {
	a.runningHolds(now, resource, visit)
	claims := map[state.ClaimID]Hold{} // a gang's is on many nodes
	for id := range a.s.NodesFrom("") {
		n := a.s.Node(id)
		for _, spot := range n.Claims {
			hold, known := claims[spot.Claim]
			if !known {
				hold = a.claimHold(spot.Claim, now, resource)
				claims[spot.Claim] = hold
			}
			if hold.Node, hold.Amount = n.Node, hold.Amount*events.Quantity(spot.Members); hold.From < state.Never {
				visit(hold)
			}
		}
		a.closingHolds(n, now, visit)
	}
}

func (a *Allocator) holdOf(kind HoldKind, r *state.Request, resource string) Hold {
	return Hold{Kind: kind, Request: r.ID, Queue: a.s.Leaf(r).Path, Amount: a.s.Shape(r.Shape).Resources[resource]}
}

// runningHolds goes by request, which is the order of the records in memory and so much faster than by node.
func (a *Allocator) runningHolds(now events.Time, resource string, visit func(Hold)) {
	defer func(then events.Time) { a.s.Now = then }(a.s.Now)
	a.s.Now = max(a.s.Now, now) // for LikelyEnd, which caches nothing
	for request := range a.s.Requests() {
		r := a.s.Request(request)
		for id := range a.s.OfRequest(r) {
			allocation, hold := a.s.Allocation(id), a.holdOf(HoldRunning, r, resource)
			end, basis := a.s.LikelyEnd(allocation)
			hold.Node, hold.Number = a.s.Node(allocation.Node).Node, allocation.K
			hold.From, hold.Until, hold.Guessed = allocation.Started, end, basis == events.BasisGuess
			visit(hold)
		}
	}
}

// claimHold is for one member, and has no node.
func (a *Allocator) claimHold(id state.ClaimID, now events.Time, resource string) Hold {
	claim := a.s.Claim(id)
	owner := a.s.Request(claim.Owner)
	hold := a.holdOf(HoldReservation, owner, resource)
	if claim.Kind == state.Clearing {
		hold.Kind, hold.From, hold.Until = HoldClearing, claim.Since, max(now, claim.Deadline)
		return hold
	}
	hold.From = max(now, a.fit.Claims.Begin(id), a.fit.Claims.HeadroomAt(owner, claim.Account, nil))
	hold.Until, hold.Guessed = hold.From+cmp.Or(state.Millis(claim.ExpectedRun), state.UnknownRun), claim.ExpectedRun == 0
	return hold
}

// closingHolds begins a hold now if the state does not say since when it has been.
func (a *Allocator) closingHolds(n *state.Node, now events.Time, visit func(Hold)) {
	for _, b := range a.s.BookingsOn(n.Node) {
		visit(Hold{Kind: HoldBooking, Node: n.Node, Name: b.ID, From: b.From, Until: b.Until})
	}
	for _, w := range n.Windows {
		visit(Hold{Kind: HoldMaintenance, Node: n.Node, Name: w.Reason, GPUs: w.GPUs, From: w.From, Until: w.Until})
	}
	if n.Maintenance != events.ModeNone {
		visit(Hold{Kind: HoldMaintenance, Node: n.Node, Name: n.MaintenanceReason, From: now, OrEarlier: true, Until: n.MaintenanceUntil})
	}
	if u := n.Unhealthy; u != nil {
		visit(Hold{Kind: HoldUnhealthy, Node: n.Node, Name: u.Reason, GPUs: u.GPUs, From: now, OrEarlier: true})
	}
	if s := n.SetAside; s != nil {
		visit(Hold{Kind: HoldSetAside, Node: n.Node, Name: s.Reason, From: now, OrEarlier: true, Until: s.Until})
	}
	if d := n.Down; d != nil {
		visit(Hold{Kind: HoldDown, Node: n.Node, From: cmp.Or(d.Since, now), OrEarlier: d.Since == 0})
	}
}

// Course is what a [Future] does up to some time.
type Course struct {
	// Starts are the allocations that it grants.
	Starts []Hold
	// Ends has when it releases those that ran already.
	Ends map[events.AllocationID]events.Time
	// Reached is how far it got. That is earlier than was asked for if it ran out of time, or of its budget.
	Reached events.Time
}

// Course runs a new future up to a time, unless outOfTime returns true between two steps.
func (f *Future) Course(resource string, until events.Time, outOfTime func() bool) Course {
	course := Course{Ends: map[events.AllocationID]events.Time{}, Reached: until}
	started := map[events.AllocationID]int{} // indexes into course.Starts
	for !f.isSpent() && !outOfTime() {
		decisions, stepped := f.advanceBefore(until)
		if !stepped {
			return course
		}
		for _, d := range decisions {
			switch fact := d.Fact.(type) {
			case *events.Allocated:
				started[fact.Allocation] = len(course.Starts)
				course.Starts = append(course.Starts, f.forecastHold(fact, resource))
			case *events.Released:
				if i, isNew := started[fact.Allocation]; isNew {
					course.Starts[i].Until = d.Time
				} else {
					course.Ends[fact.Allocation] = d.Time
				}
			}
		}
	}
	course.Reached = f.a.s.Now
	return course
}

func (f *Future) forecastHold(fact *events.Allocated, resource string) Hold {
	now := f.a.s.Now
	hold := Hold{Kind: HoldForecast, Node: fact.Node, Request: fact.Request, Queue: fact.Queue, Amount: fact.Resources[resource], From: now, Until: now}
	if id := f.a.s.FindAllocation(fact.Allocation); id != 0 {
		end := f.endOfStarted(id)
		hold.Until, hold.Guessed = end.at, end.basis == events.BasisGuess
	}
	return hold
}

// HasWaiting reports whether any request waits, for room or for another request.
func (a *Allocator) HasWaiting() bool { return a.s.WaitingRequests()+a.s.BlockedRequests() > 0 }
