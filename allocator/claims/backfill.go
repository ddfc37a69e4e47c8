package claims

import (
	"cmp"
	"sort"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Start is work that might start now.
type Start struct {
	Request *state.Request
	// End is when it is expected to end.
	End events.Time
	// OnlyTurns leaves out every other kind of claim, as a plan for preemption does.
	OnlyTurns bool
	// Ranks, if set, is quicker than a comparison with each owner of a claim.
	Ranks Ranks
	// beyondClearing is for the members of a gang that its clearing has no place for on a node. It gives them no seniority.
	beyondClearing bool
}

// Ranks knows the order of waiting requests.
type Ranks interface {
	// StandingOf returns a standing such that every claim which is senior to it binds a request, apart from a borrower's.
	// It need not hold on the nodes of the request's clearing.
	StandingOf(*state.Request) state.Standing
}

func (x *Schedule) binds(c *state.Claim, start Start, own *state.Claim) bool {
	return (!start.OnlyTurns || c.Kind == state.Turn) && x.rules.Binds(c, start.Request, own)
}

// overlaps reports whether work would still run when a claim begins.
func (x *Schedule) overlaps(start Start, id state.ClaimID) bool { return x.begin(id) < start.End }

// appendBinding appends the indexes of a node's claims that bind some work, and that it would overlap.
func (x *Schedule) appendBinding(binding []int, start Start, n *state.Node) []int {
	var own *state.Claim
	if id := x.rules.ClaimUsedOn(start.Request, n); id != 0 && !start.beyondClearing {
		own = x.s.Claim(id)
	}
	for i, k := range n.Claims {
		if c := x.s.Claim(k.Claim); x.overlaps(start, k.Claim) && x.binds(c, start, own) && !x.rules.PassesOn(start.Request, c, n) {
			binding = append(binding, i)
		}
	}
	return binding
}

// Seats returns how many allocations, up to most, could start on a node without delaying any claim there.
func (x *Schedule) Seats(start Start, n *state.Node, most int) int {
	x.Update()
	seats := x.seats(start, n, most)
	if cleared := x.clearedSeats(start.Request, n); seats > cleared {
		start.beyondClearing = true
		return max(cleared, x.seats(start, n, seats))
	}
	return seats
}

// clearedSeats returns the places that a gang's clearing has left on a node, after the members that a trial has put there.
// For any other request or node there is no limit.
func (x *Schedule) clearedSeats(r *state.Request, n *state.Node) int {
	if !r.Gang || !r.IsHeld() || len(n.Claims) < 2 || indexOn(n, r.Claims[0]) < 0 {
		return state.NoLimit
	}
	left := n.Claims[indexOn(n, r.Claims[0])].Members
	for id := range x.s.OnNode(n) {
		if x.s.Request(x.s.Allocation(id).Request) == r {
			left--
		}
	}
	return max(0, left)
}

func (x *Schedule) seats(start Start, n *state.Node, most int) int {
	if seats, plain := x.seatsBesideOne(start, n, most); plain {
		return seats
	}
	if x.fitsBesideAll(start, n, most) {
		return most
	}
	var few [4]int
	binding, ask := x.appendBinding(few[:0], start, n), &x.s.Shape(start.Request.Shape).Ask
	for j, i := range binding {
		if j > 0 && x.clearTogether(n, binding[j-1], i) {
			continue
		}
		if x.delays(ask, most, n, i, binding) {
			most = sort.Search(most-1, func(fewer int) bool { return x.delays(ask, fewer+1, n, i, binding) })
		}
		if most == 0 {
			break
		}
	}
	return most
}

// clearTogether reports whether two of a node's claims are clearings with one deadline, so that one check does for both.
func (x *Schedule) clearTogether(n *state.Node, i, j int) bool {
	a, b := x.s.Claim(n.Claims[i].Claim), x.s.Claim(n.Claims[j].Claim)
	return a.Kind == state.Clearing && b.Kind == state.Clearing && a.Deadline == b.Deadline
}

// delays reports whether some allocations would leave too little for the binding claims that are in use when the i-th begins.
// Only the resources that the allocations use are judged.
func (x *Schedule) delays(ask *resource.Vector, count int, n *state.Node, i int, binding []int) bool {
	x.s.Effort++
	usage, at := withStarted(*x.workLeft(n, i), n, ask, count), x.begin(n.Claims[i].Claim)
	judged := x.s.Claim(n.Claims[i].Claim)
	for _, j := range binding {
		k, c := n.Claims[j], x.s.Claim(n.Claims[j].Claim)
		if begin, end := x.period(k.Claim); j != i && (at < begin || at >= end) {
			continue
		}
		if judged.Kind == state.Clearing && (c.Kind != state.Clearing || c.Deadline > judged.Deadline) {
			continue
		}
		shape := x.shapeOf(c)
		for r := range shape.Needs {
			if need := &shape.Needs[r]; ask.At(need.Slot) > 0 && x.s.SeatsBy(need, n, &usage) < k.Members {
				return true
			}
		}
		if len(binding) > 1 {
			usage.Place(n, &shape.Ask, k.Members)
		}
	}
	return false
}

// withStarted adds some allocations to a later usage of a node, on the devices that they would be given now.
func withStarted(later state.Usage, n *state.Node, ask *resource.Vector, count int) state.Usage {
	gpu := ask.At(resource.GPU)
	if gpu == 0 {
		later.Used.Add(ask, int64(count))
		return later
	}
	for now := n.Devices; count > 0; count-- {
		gpus := now.Choose(n.GPUs(), gpu)
		now = now.Plus(gpus, gpu, 1)
		later.Add(ask, gpus, 1)
	}
	return later
}

// workLeft returns what should still run on a node when its i-th claim begins.
func (x *Schedule) workLeft(n *state.Node, i int) *state.Usage {
	view := x.nodes.At(n.ID)
	for len(view.then) <= i {
		next := len(view.then)
		if next > 0 && x.clearTogether(n, next-1, next) {
			view.then = append(view.then, view.then[next-1])
		} else {
			view.then = append(view.then, x.workAtBegin(n, n.Claims[next].Claim))
		}
	}
	return &view.then[i]
}

// goneBy returns from when other work may count on some work's room. That is never now. Work that is about to end may run on,
// and a reservation that is due would then lose each bit of room that came free.
func (x *Schedule) goneBy(end events.Time) events.Time { return max(end, x.s.Now+1) }

func (x *Schedule) workAtBegin(n *state.Node, id state.ClaimID) state.Usage {
	usage, clearing, begin := n.Usage, x.s.Claim(id).Kind == state.Clearing, x.begin(id)
	if clearing {
		begin = x.s.Claim(id).Deadline
	}
	for e, end := range x.s.Endings(n) {
		if x.goneBy(end) > begin {
			break
		}
		if !clearing || e.Stopping {
			usage.Add(&x.s.Shape(e.Shape).Ask, e.GPUs, -e.Count)
		}
	}
	return usage
}

// Lending bounds what can start on a node, for work that every claim of some standing or more binds.
// Such work either takes no more than the spare room, or ends by some time.
type Lending struct {
	Spare    resource.Vector
	Until    events.Time
	Standing state.Standing
}

// LendingOn returns what a node's most senior claims allow. With none, all its room is spare.
func (x *Schedule) LendingOn(n *state.Node) Lending {
	x.Update()
	spare := n.Room
	if len(n.Claims) == 0 || x.s.Claim(n.Claims[0].Claim).Kind == state.Borrowing {
		return Lending{Spare: spare}
	}
	first := 0
	for first+1 < len(n.Claims) && x.s.Claim(n.Claims[first+1].Claim).Kind == state.Clearing {
		first++ // the last clearing is judged together with those that are due no later
	}
	judged, left := x.s.Claim(n.Claims[first].Claim), x.workLeft(n, first)
	var needs resource.Vector
	for _, k := range n.Claims[:first+1] {
		if c := x.s.Claim(k.Claim); c == judged || judged.Kind == state.Clearing && c.Deadline <= judged.Deadline {
			needs.Add(&x.shapeOf(c).Ask, int64(k.Members))
		}
	}
	for slot := range needs.Slots() {
		if x.s.Blocks(slot) {
			spare.Set(slot, max(0, min(spare.At(slot), n.Capacity.At(slot)-left.Used.At(slot)-needs.At(slot))))
		}
	}
	return Lending{spare, x.normal(x.begin(n.Claims[first].Claim)), judged.Standing()}
}

// InTheWay returns the claims that keep some allocations off a node.
func (x *Schedule) InTheWay(start Start, n *state.Node, allocations int) (claims []state.ClaimID) {
	if len(n.Claims) > 0 && x.Seats(start, n, allocations) < allocations {
		for _, i := range x.appendBinding(nil, start, n) {
			claims = append(claims, n.Claims[i].Claim)
		}
	}
	return claims
}

// DueUntil is for work that is about to start beside a late reservation which binds it, and keeps a resource that it uses.
// If the work overruns, it is taken to be about to end until it has run for as long as that reservation is late now.
// So each low estimate can delay a reservation, but a stream of them cannot do so for ever. For other work it returns 0.
func (x *Schedule) DueUntil(r *state.Request, spots []state.Spot, account state.AccountID) events.Time {
	x.Update()
	forEver, since, ask := Start{Request: r, End: state.Never}, x.s.Now, &x.s.Shape(r.Shape).Ask
	note := func(c *state.Claim) {
		if c.Kind != state.Clearing {
			since = min(since, cmp.Or(c.FirstStart, c.Since))
		}
	}
	for _, spot := range spots {
		n := x.s.Node(spot.Node)
		for _, i := range x.appendBinding(nil, forEver, n) {
			if c := x.s.Claim(n.Claims[i].Claim); x.shapeOf(c).Ask.Overlaps(ask) {
				note(c)
			}
		}
	}
	for above, need := range x.rules.ContestedMaxes(r, account, r.GangSize()) {
		for _, id := range x.appendBindingUnder(nil, forEver, above, need.Slot) {
			note(x.s.Claim(id))
		}
	}
	return x.normal(x.s.Now + x.s.Now - since)
}
