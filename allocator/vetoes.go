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
	// leastChecks is the least that one explanation counts as in a review, however few nodes there are.
	leastChecks  = 50
	frontPerLeaf = 16
)

// publishFirstVetoes explains the requests that began to wait in this step, and still do.
func (a *Allocator) publishFirstVetoes() {
	began := a.step.beganWaiting
	slices.SortFunc(began, func(x, y state.RequestID) int { return cmp.Compare(a.s.Request(x).Born, a.s.Request(y).Born) })
	for _, id := range began {
		switch r := a.s.Request(id); {
		case r.Pending() == 0 || r.Veto.Verdict != "":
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

// review tracks which groups of vetoes ticks have reviewed since the last change. It only says whether
// another tick is worth sending: no decision depends on it.
type review struct {
	turnsTaken []bool
	complete   bool
}

func (r *review) note(turn, turns int, done bool) {
	if len(r.turnsTaken) != turns {
		r.turnsTaken = make([]bool, turns)
	}
	r.turnsTaken[turn] = done
	r.complete = !slices.Contains(r.turnsTaken, false)
}

// reviewVetoes publishes the vetoes that have changed. If there are too many requests for one tick,
// they are reviewed in rotation, a different group each second.
func (a *Allocator) reviewVetoes() {
	front := a.frontOf(a.leavesByName())
	perTurn := max(1, reviewChecksPerTick/max(a.s.NodeCount(), leastChecks))
	turns := max(1, (len(front)+perTurn-1)/perTurn)
	turn := int(a.s.Second() % int64(turns))
	a.review.note(turn, turns, a.refreshVetoes(front[turn*perTurn:min(len(front), (turn+1)*perTurn)]))
	a.setClusterTimer(recheck, state.Earliest(a.timers.earliest(recheck), a.nextTooLateToBackfill(front)))
}

// nextTooLateToBackfill returns when the next of some requests could no longer end before a reserver's
// expected start, or 0. That lets nothing be placed, but it may change a veto.
func (a *Allocator) nextTooLateToBackfill(requests []state.RequestID) (next events.Time) {
	var starts []events.Time
	for _, id := range a.s.Reservers() {
		if v := a.s.Request(id).Reservation; !v.Held && len(v.Spots) > 0 {
			if start, known := a.fit.ExpectedStart(id); known {
				starts = append(starts, start)
			}
		}
	}
	slices.Sort(starts)
	for _, id := range requests {
		end := a.s.Now.Add(a.s.Request(id).Estimate)
		if i, _ := slices.BinarySearch(starts, end); end > a.s.Now && i < len(starts) {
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
