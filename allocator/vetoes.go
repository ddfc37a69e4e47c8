package allocator

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// An explanation costs a pass over the nodes, so floods of them are rationed.
const (
	firstVetoChecksPerSecond = 2_000_000
	reviewChecksPerTick      = 500_000
	// leastChecks is what a review counts an explanation as, however few nodes there are.
	leastChecks  = 50
	frontPerLeaf = 16
)

// publishFirstVetoes explains the requests that this step is the first to leave waiting.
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

// review is how much ticks have looked at since the last change. It only says
// whether another tick is worth sending: no decision depends on it.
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

// reviewVetoes publishes again the vetoes that have changed. If there are too
// many to look at, the second of the tick picks whose turn it is.
func (a *Allocator) reviewVetoes() {
	front := a.frontOf(a.leavesByName())
	perTurn := max(1, reviewChecksPerTick/max(a.s.NodeCount(), leastChecks))
	turns := max(1, (len(front)+perTurn-1)/perTurn)
	turn := int(a.s.Second() % int64(turns))
	a.review.note(turn, turns, a.refreshVetoes(front[turn*perTurn:min(len(front), (turn+1)*perTurn)]))
	a.setClusterTimer(recheck, state.Earliest(a.timers.earliest(recheck), a.nextTooLateToBackfill(front)))
}

// nextTooLateToBackfill returns when the next of some requests would no longer end by a holder's expected start, or 0.
// Nothing can be placed for that, but a veto may change.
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

// leavesByName is for taking turns, which the order of service would upset, since it shifts between ticks.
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

// frontOf returns the first waiting requests of some leaves, and those ahead of them that never fit.
func (a *Allocator) frontOf(leaves []state.AccountID) []state.RequestID {
	var front []state.RequestID
	for _, leaf := range leaves {
		left := frontPerLeaf
		for id := range a.order.Waiting(leaf) {
			if front = append(front, id); a.fit.EverFits(a.s.Request(id)) {
				left--
			}
			if left == 0 {
				break
			}
		}
	}
	return front
}
