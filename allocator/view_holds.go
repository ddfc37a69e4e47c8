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
	// Request and Queue are empty for a hold that closes the node. Name is then a booking's id, or the reason for maintenance.
	Request events.RequestID `json:"request,omitempty"`
	Queue   string           `json:"queue,omitempty"`
	Name    string           `json:"name,omitempty"`
	// GPUs, if any, are the only devices that maintenance closes.
	GPUs []int `json:"gpus,omitempty"`
	// Amount is of the one resource that was asked about.
	Amount events.Quantity `json:"-"`
	From   events.Time     `json:"from"`
	// Until is 0 if no end is known. Guessed is true if it rests on neither an estimate nor past runs.
	Until   events.Time `json:"until,omitempty"`
	Guessed bool        `json:"guessed,omitempty"`
	// Number is that of a running allocation within its request.
	Number int `json:"-"`
}

// HoldKind says what holds a node.
type HoldKind string

// The kinds of hold: allocations first, then claims, then what closes a node.
const (
	HoldEnded     HoldKind = "ended"
	HoldFailed    HoldKind = "failed"
	HoldPreempted HoldKind = "preempted"
	HoldRunning   HoldKind = "running"
	HoldForecast  HoldKind = "forecast"

	HoldReservation HoldKind = "reservation"
	HoldClearing    HoldKind = "clearing"

	HoldBooking     HoldKind = "booking"
	HoldMaintenance HoldKind = "maintenance"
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

// Holds visits all that holds a node now, or is set to: running work until its expected end, claims, and closures. Call it on a clone.
func (a *Allocator) Holds(resource string, visit func(Hold)) {
	for id := range a.s.NodesFrom("") {
		n := a.s.Node(id)
		for allocation := range a.s.OnNode(n) {
			visit(a.runningHold(a.s.Allocation(allocation), resource))
		}
		for _, spot := range n.Claims {
			if hold := a.claimHold(spot, n, resource); hold.From < state.Never {
				visit(hold)
			}
		}
		a.closingHolds(n, visit)
	}
}

func (a *Allocator) holdOf(kind HoldKind, r *state.Request, n *state.Node, resource string) Hold {
	return Hold{Kind: kind, Node: n.Node, Request: r.ID, Queue: a.s.Leaf(r).Path, Amount: a.s.Shape(r.Shape).Resources[resource]}
}

func (a *Allocator) runningHold(allocation *state.Allocation, resource string) Hold {
	hold := a.holdOf(HoldRunning, a.s.Request(allocation.Request), a.s.Node(allocation.Node), resource)
	end, basis := a.s.LikelyEnd(allocation)
	hold.Number, hold.From, hold.Until, hold.Guessed = allocation.K, allocation.Started, end, basis == events.BasisGuess
	return hold
}

func (a *Allocator) claimHold(spot state.NodeClaim, n *state.Node, resource string) Hold {
	claim := a.s.Claim(spot.Claim)
	owner := a.s.Request(claim.Owner)
	hold := a.holdOf(HoldReservation, owner, n, resource)
	hold.Amount *= events.Quantity(spot.Members)
	if claim.Kind == state.Clearing {
		hold.Kind, hold.From, hold.Until = HoldClearing, claim.Since, max(a.s.Now, claim.Deadline)
		return hold
	}
	hold.From = max(a.fit.Claims.Begin(spot.Claim), a.fit.Claims.HeadroomAt(owner, claim.Account, nil))
	hold.Until, hold.Guessed = hold.From+cmp.Or(state.Millis(claim.ExpectedRun), state.UnknownRun), claim.ExpectedRun == 0
	return hold
}

func (a *Allocator) closingHolds(n *state.Node, visit func(Hold)) {
	for _, b := range a.s.BookingsOn(n.Node) {
		visit(Hold{Kind: HoldBooking, Node: n.Node, Name: b.ID, From: b.From, Until: b.Until})
	}
	if n.Maintenance != events.ModeNone { // the state does not say since when
		visit(Hold{Kind: HoldMaintenance, Node: n.Node, Name: n.MaintenanceReason, From: a.s.Now, Until: n.MaintenanceUntil})
	}
	for _, w := range n.Windows {
		visit(Hold{Kind: HoldMaintenance, Node: n.Node, Name: w.Reason, GPUs: w.GPUs, From: w.From, Until: w.Until})
	}
	if n.Down != nil {
		visit(Hold{Kind: HoldDown, Node: n.Node, From: n.Down.Since})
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
