package allocator

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostInTheWay is how many users, and how many reservations, an answer names.
const mostInTheWay = 3

// Why explains a request afresh, whatever its last veto said.
func (a *Allocator) Why(id events.RequestID) (events.Why, bool) {
	why, known := a.why(id)
	if a.Outdated() {
		why.OlderRules = a.s.Rules
	}
	return why, known
}

func (a *Allocator) why(id events.RequestID) (events.Why, bool) {
	live := a.s.FindRequest(id)
	if live == 0 {
		view, _, found := a.Request(id)
		outline := events.Explanation{Request: id, Queue: view.Queue, Constraints: []events.Constraint{}}
		return events.Why{Explanation: outline, State: view.State, Outcome: view.Outcome, Tally: view.Tally, Because: view.Because, Ending: view.Ending}, found
	}
	return a.whyLive(a.s.Request(live)), true
}

func (a *Allocator) whyLive(r *state.Request) events.Why {
	why := events.Why{State: events.PhaseWaiting, Running: int(r.Running), WaitingSince: r.WaitingSince, Stopping: a.stops(r), Tally: a.s.Tally(r)}
	switch {
	case r.Blocked:
		why.Explanation, why.Chain, why.WouldNeverFit = a.explainBlock(r), a.chainOf(r), !a.fit.EverFits(r)
		if why.WouldNeverFit {
			why.Limits = append(why.Limits, a.fit.Cluster.LostAccess(r)...)
			a.noteDown(why.Findings, r)
		}
	case r.Pending() == 0:
		why.Explanation, why.State, why.WaitingSince = a.outline(r), events.PhaseRunning, 0
	default:
		a.explainWait(&why, r)
	}
	return why
}

// explainWait explains a request that waits for room.
func (a *Allocator) explainWait(why *events.Why, r *state.Request) {
	why.Explanation = a.explain(r)
	a.explainContention(why, r)
	why.SoftWaitEnds, why.Imbalance = rules.NextWaitEnd(a.s, r), a.imbalance(r, &why.Explanation)
	if r.Wanted() > 0 && why.Verdict != events.VerdictNeverFits {
		why.Closed, why.PutBehind = a.closures(r), a.putBehind(r)
	}
	switch {
	case why.Verdict == events.VerdictNeverFits:
		why.TooSmall = a.countTooSmall(r)
	case why.Verdict == events.VerdictLimit:
		why.InTheWay = a.usersOfLimit(r, &why.Limits[0])
	case why.Verdict == events.VerdictNoRoom && why.Nearest != nil:
		why.InTheWay = a.usersOfNode(a.s.Node(a.s.FindNode(why.Nearest.Node)))
	}
}

// countTooSmall counts, for each resource, the eligible nodes that have too little of it even when empty.
func (a *Allocator) countTooSmall(r *state.Request) map[string]int {
	probe, counts := a.fit.Probe(r), map[string]int{}
	for id := range a.s.LiveNodes() {
		n := a.s.Node(id)
		if !probe.Passes(rules.EligibilityChecks, n) {
			continue
		}
		for _, need := range probe.Shape.Needs {
			if need.Amount > n.RoomIfEmpty.At(need.Slot) {
				counts[need.Name]++
			}
		}
	}
	return counts
}

// userUsage sums what each user uses of a node or a queue.
type userUsage map[string]usage

type usage struct {
	used        resource.Vector
	allocations int
}

func (h userUsage) add(user string, used *resource.Vector, allocations int) {
	if allocations > 0 {
		h[user] = usage{h[user].used.Plus(used, 1), h[user].allocations + allocations}
	}
}

// largest returns the users with the largest shares of a whole. Each result is a copy of place, with the user filled in.
func (a *Allocator) largest(h userUsage, whole *resource.Vector, place events.Occupant) []events.Occupant {
	share := func(user string) resource.Ratio { return resource.Largest(new(h[user].used), whole) }
	users := slices.SortedFunc(maps.Keys(h), func(x, y string) int {
		return cmp.Or(share(y).Compare(share(x)), strings.Compare(x, y))
	})
	var occupants []events.Occupant
	for _, user := range users[:min(len(users), mostInTheWay)] {
		place.User, place.Allocations = user, h[user].allocations
		place.Used = a.s.Names.Resources(new(h[user].used), &resource.Vector{})
		occupants = append(occupants, place)
	}
	return occupants
}

func (a *Allocator) usersOfNode(n *state.Node) []events.Occupant {
	h := userUsage{}
	for id := range a.s.OnNode(n) {
		r := a.s.Request(a.s.Allocation(id).Request)
		h.add(r.ID.User(), &a.s.Shape(r.Shape).Ask, 1)
	}
	return a.largest(h, &n.Capacity, events.Occupant{Node: n.Node})
}

// usersOfLimit ranks the users of a limit's queue by the resource that is limited.
func (a *Allocator) usersOfLimit(r *state.Request, limit *events.Limit) []events.Occupant {
	if limit.Code == events.LimitStrictOrder || limit.Code == events.LimitMaxRunning {
		return nil // the limit itself says which request is in the way
	}
	partition := a.s.FindPartition(cmp.Or(limit.Partition, a.s.PartitionOf(r).Name))
	h := userUsage{}
	a.addUserAccounts(h, a.s.Account(a.s.FindAccount(a.s.FindQueue(limit.Queue), partition)))
	whole := a.s.Partition(partition).Total
	if slot := a.s.Names.Slot(limit.Key); slot != resource.NoSlot {
		whole = resource.Vector{}.With(slot, 1)
	}
	return a.largest(h, &whole, events.Occupant{Queue: limit.Queue})
}

func (a *Allocator) addUserAccounts(h userUsage, account *state.Account) {
	for id := range a.s.UserAccounts(account) {
		t := a.s.UserAccount(id)
		h.add(t.User, &t.Used, int(t.Running))
	}
	for id := range a.s.Children(account) {
		a.addUserAccounts(h, a.s.Account(id))
	}
}
