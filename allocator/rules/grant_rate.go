package rules

import (
	"fmt"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// grantRate keeps one user's bulk work from delaying everyone else: a few bytes of input can call for 100,000 decisions.
// Bulk grants and releases add to the user's debt, which time pays off. A bulk request waits while the debt is too high.
// A request with a reservation never waits, or it would lose the reservation.
//
// A request that it has stopped is woken at the next second.
var grantRate = Limit{
	Code:    events.LimitGrantRate,
	Applies: func(_ *state.State, r *state.Request) bool { return len(r.Claims) == 0 && isBulk(r) },
	Reads:   ReadsUser | ReadsDebtLimit,
	Wakes:   WaitEnded,
	WaitEnds: func(s *state.State) events.Time {
		if s.LastDebtPaidAt() > largeDebtLimit.paidBy(s) {
			return s.NextSecond()
		}
		return 0
	},
	Append: func(c *Cluster, found []events.Limit, r *state.Request, _ state.AccountID) []events.Limit {
		if c.DebtPaidAt(r.ID.User()) <= debtLimitOf(r, int(r.Count)).paidBy(c.State) {
			return found
		}
		return append(found, events.Limit{
			Code: events.LimitGrantRate, Queue: c.Leaf(r).Path, Need: events.Whole(units(r, r.GangSize())), Limit: events.Whole(unitsPerSecond),
		})
	},
}

// Debt is counted in units. A release costs one. A grant costs one, or one for each unitBytes of its payload.
const (
	unitsPerSecond = 5000
	unitBytes      = 700
	// Debt grows in steps of lotUnits, so that few decisions have to record it.
	lotUnits  = 100
	lotMillis = lotUnits * 1000 / unitsPerSecond

	// A request of several allocations is bulk if it costs at least bulkUnits in all, and large if it costs over largeUnits.
	bulkUnits, largeUnits = lotUnits / 2, 1000

	// Past these debts a large request waits, a smaller bulk request waits, and releases are rejected.
	// So the largest request starts at once, can be cancelled at once, and does not delay its user's other work.
	largeDebtLimit   DebtLimit = events.MaxCount
	smallDebtLimit   DebtLimit = 2 * events.MaxCount
	releaseDebtLimit DebtLimit = smallDebtLimit + 2*unitsPerSecond
)

// DebtLimit is the most debt, in units, that a user may have.
type DebtLimit int32

func (d DebtLimit) millis() events.Time { return events.Time(d) * 1000 / unitsPerSecond }

// paidBy returns the time by which a debt must be paid off to be within the limit during the present second.
func (d DebtLimit) paidBy(s *state.State) events.Time { return s.NextSecond() + d.millis() }

// units returns what it costs to grant some of a request's allocations.
func units(r *state.Request, allocations int) int {
	return allocations * max(1, len(r.Payload)/unitBytes)
}

// isBulk reports whether a request's grants add to its user's debt.
func isBulk(r *state.Request) bool { return debtLimitOf(r, int(r.Count)) != 0 }

// debtLimitOf returns the debt past which a request with the given count waits, or 0 if it is not bulk.
func debtLimitOf(r *state.Request, count int) DebtLimit {
	switch cost := units(r, count); {
	case count == 1 || cost < bulkUnits:
		return 0
	case cost <= largeUnits:
		return smallDebtLimit
	}
	return largeDebtLimit
}

// The functions below return when the user's debt will be paid off after a decision, or 0 if the decision adds nothing to it.
// The decision records that time as paced_to.

func debtAfter(s *state.State, r *state.Request, lots int) events.Time {
	if lots <= 0 {
		return 0
	}
	return max(s.DebtPaidAt(r.ID.User()), s.Now) + events.Time(lots*lotMillis)
}

// DebtAfterGrant charges for a request's next allocation.
func DebtAfterGrant(s *state.State, r *state.Request) events.Time {
	if !isBulk(r) {
		return 0
	}
	return debtAfter(s, r, units(r, r.Granted+1)/lotUnits-units(r, r.Granted)/lotUnits)
}

// DebtAfterRaise charges for a higher count in advance, up to the limit of a large request. Its grants are
// charged again, so raising and lowering a count repeatedly cannot evade the rate.
func DebtAfterRaise(s *state.State, r *state.Request, count int) events.Time {
	after := min(debtAfter(s, r, units(r, count-int(r.Count))/lotUnits), s.Now+largeDebtLimit.millis())
	if debtLimitOf(r, count) == 0 || after <= max(s.DebtPaidAt(r.ID.User()), s.Now) {
		return 0
	}
	return after
}

// DebtAfterReleases charges for releasing some of a request's allocations, or says why the user must wait to do that.
func DebtAfterReleases(s *state.State, r *state.Request, releases int) (events.Time, *events.Error) {
	after := debtAfter(s, r, (releases+bulkUnits)/lotUnits)
	if wait := after - releaseDebtLimit.paidBy(s); wait > 0 {
		return 0, &events.Error{Code: events.CodeTooFast, Request: r.ID, Message: fmt.Sprintf(
			"so many of %s's allocations have just started or ended that %d more would hold up others; send it again in %d s",
			r.ID.User(), releases, (wait+999)/1000)}
	}
	return after, nil
}
