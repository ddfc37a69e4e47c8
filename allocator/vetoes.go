package allocator

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// An explanation costs a pass over the nodes, so their number is limited.
const (
	firstVetoChecksPerSecond = 2_000_000
	reviewChecksPerTick      = 500_000
	// correctionChecksPerTick is for the requests that a review explains only because their verdicts are wrong.
	correctionChecksPerTick = 250_000
	// leastChecks is the least that one explanation counts as in a review, however few nodes there are.
	leastChecks = 50
	// claimChecks is how many nodes can be checked for the cost of one claim.
	claimChecks  = 4
	frontPerLeaf = 16
)

// verdictsPerTick is about the most requests whose verdicts one tick works out.
const verdictsPerTick = 4096

// publishFirstVetoes explains the requests that began to wait in this step, and still do.
func (a *Allocator) publishFirstVetoes() {
	began := a.step.beganWaiting
	slices.SortFunc(began, func(x, y state.RequestID) int { return cmp.Compare(a.s.Request(x).Born, a.s.Request(y).Born) })
	for _, id := range began {
		switch r := a.s.Request(id); {
		case r.Blocked && r.Veto.Verdict == "":
			a.emit(&events.Vetoed{Explanation: a.explainBlock(r)})
		case r.Pending() == 0 || r.HasVetoForRoom():
		case a.s.NodeChecksSpent() < firstVetoChecksPerSecond:
			a.emit(&events.Vetoed{Explanation: a.explain(r)})
		default:
			brief := a.outline(r)
			brief.Verdict = events.VerdictQueued
			a.emit(&events.Vetoed{Explanation: brief})
			a.review = review{}
		}
	}
}

func (a *Allocator) clearVeto(r *state.Request) {
	if r.Veto.Verdict != "" {
		a.emit(&events.VetoCleared{Request: r.ID})
	}
}

// review tracks how far ticks have reviewed the vetoes since the last change. It only says whether
// another tick is worth sending: no decision depends on it.
type review struct {
	// cleanTicks counts the latest ticks that left nothing stale in their groups.
	cleanTicks int
	complete   bool
}

// note records a tick's review, which was of one group in some number.
func (r *review) note(groups int, clean bool) {
	r.cleanTicks++
	if !clean {
		r.cleanTicks = 0
	}
	r.complete = r.cleanTicks >= groups
}

// reviewVetoes publishes the vetoes that have changed: in any way at the front of a leaf, and in their
// verdicts anywhere. If there are too many requests for one tick, each tick takes the next group.
func (a *Allocator) reviewVetoes() {
	leaves := a.leavesByName()
	front := a.frontOf(leaves)
	ofFront, frontGroups := a.groupOfFront(front)
	waiting, ofWaiting, waitingGroups := a.groupOfWaiting(leaves)
	stale := a.appendWrongVerdicts(a.changedVetoes(ofFront), ofWaiting)
	a.review.note(max(frontGroups, waitingGroups), a.refreshVetoes(stale, waiting))
	next := state.Earliest(a.fit.Claims.NextChange(), a.nextTooLateToBackfill(front))
	a.setClusterTimer(recheck, state.Earliest(a.timers.earliest(recheck), next))
}

// explanationsWithin returns how many explanations some number of node checks pays for.
func (a *Allocator) explanationsWithin(checks int) int {
	return max(1, checks/max(a.s.NodeCount()+a.s.DownChecks()+claimChecks*a.s.ClaimCount(), leastChecks))
}

// groupOfFront returns the requests that this tick explains, and how many such groups there are.
func (a *Allocator) groupOfFront(front []state.RequestID) (group []state.RequestID, groups int) {
	size := a.explanationsWithin(reviewChecksPerTick)
	groups = max(1, (len(front)+size-1)/size)
	from := int(a.s.Ticks.Count%uint64(groups)) * size
	return front[from:min(len(front), from+size)], groups
}

// groupOfWaiting returns the waiting requests of all leaves, those whose verdicts this tick works out, and how many
// such groups there are. Their number is a power of two, so a request keeps its turn while others come and go.
func (a *Allocator) groupOfWaiting(leaves []state.AccountID) (waiting, group []state.RequestID, groups int) {
	for groups = 1; groups*verdictsPerTick < a.s.WaitingRequests(); {
		groups *= 2
	}
	if groups == 1 {
		waiting = a.order.ByLane(leaves)
		return waiting, waiting, 1
	}
	waiting = a.order.Unordered()
	for _, id := range waiting {
		if (scatter(a.s.Request(id).Born)-a.s.Ticks.Count)&uint64(groups-1) == 0 {
			group = append(group, id)
		}
	}
	a.order.GroupByLane(group)
	return waiting, group, groups
}

// scatter spreads numbers evenly, even if they rise in equal steps.
func scatter(n uint64) uint64 { return n * 0x9e3779b97f4a7c15 >> 32 }

// changedVetoes explains some requests, and returns the vetoes that differ from that.
func (a *Allocator) changedVetoes(requests []state.RequestID) (stale []staleVeto) {
	for _, id := range requests {
		if r := a.s.Request(id); r.HasVetoForRoom() {
			if e := a.explain(r); state.VetoOf(&e) != r.Veto {
				stale = append(stale, staleVeto{r, &events.Vetoed{Explanation: e}, e.Verdict != r.Veto.Verdict})
			}
		}
	}
	return stale
}

// appendWrongVerdicts appends the vetoes of some requests that have the wrong verdict, unless they are listed already.
func (a *Allocator) appendWrongVerdicts(stale []staleVeto, requests []state.RequestID) []staleVeto {
	listed := make(map[*state.Request]bool, len(stale))
	for _, v := range stale {
		listed[v.request] = true
	}
	for i, verdict := range a.verdicts(requests) {
		if r := a.s.Request(requests[i]); r.HasVetoForRoom() && r.Veto.Verdict != verdict && !listed[r] {
			stale = append(stale, staleVeto{request: r, wrongVerdict: true})
		}
	}
	return stale
}

// nextTooLateToBackfill returns when the next of some requests could no longer end before a reserver's
// expected start, a window or a booking, or 0. That lets nothing be placed, but it may change a veto.
func (a *Allocator) nextTooLateToBackfill(requests []state.RequestID) (next events.Time) {
	var starts []events.Time
	for id := range a.s.Claims() {
		starts = append(starts, a.fit.Claims.Begin(id))
	}
	slices.Sort(starts)
	for _, id := range requests {
		next = state.Earliest(next, a.s.TooLateAt(a.s.Request(id)))
		end := a.fit.Cluster.EndOf(a.s.Request(id))
		if i, _ := slices.BinarySearch(starts, end); i < len(starts) && starts[i] < state.Never {
			next = state.Earliest(next, a.s.Now+starts[i]-end+1)
		}
	}
	return next
}

// leavesByName gives the rotation a stable order. The order of service changes between ticks.
func (a *Allocator) leavesByName() []state.AccountID {
	leaves := a.order.Leaves()
	slices.SortFunc(leaves, func(x, y state.AccountID) int {
		ax, ay := a.s.Account(x), a.s.Account(y)
		return cmp.Or(
			strings.Compare(a.s.Queue(ax.Queue).Path, a.s.Queue(ay.Queue).Path),
			strings.Compare(a.s.Partition(ax.Partition).Name, a.s.Partition(ay.Partition).Name))
	})
	return leaves
}

// frontOf returns the first waiting requests of each of some leaves. Those that never fit are included, but not counted.
func (a *Allocator) frontOf(leaves []state.AccountID) []state.RequestID {
	var front []state.RequestID
	for _, leaf := range leaves {
		left, lane, fits := frontPerLeaf, order.LaneID(0), false
		for id := range a.order.Waiting(leaf) {
			front = append(front, id)
			if a.order.LaneOf(id) != lane {
				lane, fits = a.order.LaneOf(id), a.fit.EverFits(a.s.Request(id))
			}
			if fits {
				left--
			}
			if left == 0 {
				break
			}
		}
	}
	return front
}
