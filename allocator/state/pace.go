package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// The grant rate. A few bytes of input can call for 100,000 decisions, behind which everyone else would wait.
// So the bulk work of each user runs up a debt, which time pays off. It is kept as the time
// at which it will be paid, the user's pace, and the decisions that move that time record it.
const (
	// GrantsPerSecond is in units: a release is one, and so is a grant, or one for each unitBytes of its payload.
	GrantsPerSecond = 5000
	unitBytes       = 700
	// Debts grow in lots, so that few decisions have to record one.
	lotUnits  = 100
	lotMillis = lotUnits * 1000 / GrantsPerSecond

	// A request of several allocations is bulk from so many units on, and large above so many.
	bulkUnits, largeUnits = lotUnits / 2, 1000

	// The debts past which a large request waits, a smaller one waits, and releases are refused.
	// So the largest request starts at once, can be cancelled at once, and does not hold up its user's ordinary work.
	largeDebtLimit   DebtLimit = events.MaxCount
	smallDebtLimit   DebtLimit = 2 * events.MaxCount
	releaseDebtLimit DebtLimit = smallDebtLimit + 2*GrantsPerSecond
)

// DebtLimit is a debt, in units, that a user may have.
type DebtLimit int32

func (d DebtLimit) millis() events.Time { return events.Time(d) * 1000 / GrantsPerSecond }

// Pace is when a user's debt will be paid.
type Pace struct {
	User string      `json:"user"`
	To   events.Time `json:"to"`
}

// Units returns what it costs to grant so many of a request's allocations.
func (r *Request) Units(allocations int) int { return allocations * max(1, len(r.Payload)/unitBytes) }

// DebtLimit returns the debt past which the request waits, or 0 if it is not bulk.
func (r *Request) DebtLimit() DebtLimit { return r.debtLimitAt(int(r.Count)) }

func (r *Request) debtLimitAt(count int) DebtLimit {
	switch units := r.Units(count); {
	case count == 1 || units < bulkUnits:
		return 0
	case units <= largeUnits:
		return smallDebtLimit
	}
	return largeDebtLimit
}

// IsPaced reports whether a request has to wait for its user's debt to fall. That lasts to the end of a second.
// One with a reservation never has to, or it would lose that.
func (s *State) IsPaced(r *Request) bool {
	limit := r.DebtLimit()
	return limit != 0 && r.Reservation == nil && s.paces[r.ID.User()] > s.furthestWithin(limit)
}

func (s *State) furthestWithin(limit DebtLimit) events.Time {
	return s.nextSecond() + limit.millis()
}

func (s *State) nextSecond() events.Time { return events.Time(s.Second()+1) * 1000 }

// NextRefill returns when a request that is paced may next go on, or 0 if none can be paced.
func (s *State) NextRefill() events.Time {
	if s.furthestPace > s.furthestWithin(largeDebtLimit) {
		return s.nextSecond()
	}
	return 0
}

// paceAfter returns the pace of a request's user after some lots more, or 0 for none.
func (s *State) paceAfter(r *Request, lots int) events.Time {
	if lots <= 0 {
		return 0
	}
	return max(s.paces[r.ID.User()], s.Now) + events.Time(lots*lotMillis)
}

// PaceAfterGrant returns the user's pace after a request's next allocation, or 0 if that does not move it.
func (s *State) PaceAfterGrant(r *Request) events.Time {
	if r.DebtLimit() == 0 {
		return 0
	}
	return s.paceAfter(r, r.Units(r.Granted+1)/lotUnits-r.Units(r.Granted)/lotUnits)
}

// PaceAfterRaise is the same for a higher count. That is charged in advance too, as far as a large
// request's limit goes, so that a count which swings up and down is granted little in between.
func (s *State) PaceAfterRaise(r *Request, count int) events.Time {
	after := min(s.paceAfter(r, r.Units(count-int(r.Count))/lotUnits), s.Now+largeDebtLimit.millis())
	if r.debtLimitAt(count) == 0 || after <= max(s.paces[r.ID.User()], s.Now) {
		return 0
	}
	return after
}

// PaceAfterReleases is the same for releasing so many of a request's allocations. If the
// user may not do that yet, wait is the milliseconds until they may.
func (s *State) PaceAfterReleases(r *Request, releases int) (to, wait events.Time) {
	to = s.paceAfter(r, (releases+bulkUnits)/lotUnits)
	return to, max(0, to-s.furthestWithin(releaseDebtLimit))
}

func (s *State) pace(user string, to events.Time) {
	if to != 0 {
		s.paces[user], s.furthestPace = to, max(s.furthestPace, to)
	}
}

// dropPaidDebts forgets the users who have no debt.
func (s *State) dropPaidDebts() {
	maps.DeleteFunc(s.paces, func(_ string, to events.Time) bool { return to <= s.Now })
}

func (s *State) paceImages() (paces []Pace) {
	for user, to := range s.paces {
		if to > s.Now {
			paces = append(paces, Pace{user, to})
		}
	}
	slices.SortFunc(paces, func(a, b Pace) int { return cmp.Compare(a.User, b.User) })
	return paces
}
