package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// The grant rate. A few bytes of input can call for 100,000 decisions, behind which everyone else would wait.
// So each user's bulk requests are granted from an allowance, which refills with time. It is kept
// as the time at which it will be full again, and the decisions that move that time record it.
const (
	// GrantAllowance and GrantsPerSecond are in units: an allocation is one, or one for each unitBytes of its payload.
	GrantAllowance  = events.MaxCount
	GrantsPerSecond = 5000
	unitBytes       = 700
	// Grants are charged in lots. A request of up to one lot is not bulk, and is never paced.
	lotUnits = 100

	lotMillis       = lotUnits * 1000 / GrantsPerSecond
	allowanceMillis = GrantAllowance * 1000 / GrantsPerSecond
)

// Pace is when a user's allowance will be full again.
type Pace struct {
	User string      `json:"user"`
	To   events.Time `json:"to"`
}

// Units returns what so many of a request's allocations take from the allowance.
func (r *Request) Units(allocations int) int { return allocations * max(1, len(r.Payload)/unitBytes) }

// IsBulk reports whether the grant rate applies to the request.
func (r *Request) IsBulk() bool { return r.isBulkAt(int(r.Count)) }

func (r *Request) isBulkAt(count int) bool { return count > 1 && r.Units(count) > lotUnits }

// IsPaced reports whether a request has to wait for its user's allowance. That lasts to the end of a second.
func (s *State) IsPaced(r *Request) bool { return r.IsBulk() && s.isSpent(s.paces[r.ID.User()]) }

func (s *State) isSpent(to events.Time) bool { return to > s.nextSecond()+allowanceMillis }

func (s *State) nextSecond() events.Time { return events.Time(s.Second()+1) * 1000 }

// NextRefill returns when a request that is paced may next go on, or 0 if none can be paced.
func (s *State) NextRefill() events.Time {
	if s.isSpent(s.furthestPace) {
		return s.nextSecond()
	}
	return 0
}

// PaceAfterGrant returns the user's pace after a request's next allocation, or 0 if that does not move it.
func (s *State) PaceAfterGrant(r *Request) events.Time {
	if !r.IsBulk() {
		return 0
	}
	lots := r.Units(r.Granted+1)/lotUnits - r.Units(r.Granted)/lotUnits
	if lots == 0 {
		return 0
	}
	return max(s.paces[r.ID.User()], s.Now) + events.Time(lots*lotMillis)
}

// PaceAfterUpdate is the same for a new count. A raise pays in advance, as far as
// the allowance goes, for the releases that the next update may call for.
func (s *State) PaceAfterUpdate(r *Request, count int) events.Time {
	before := max(s.paces[r.ID.User()], s.Now)
	after := min(before+events.Time(r.Units(count-int(r.Count))/lotUnits*lotMillis), s.Now+allowanceMillis)
	if !r.isBulkAt(count) || after <= before {
		return 0
	}
	return after
}

func (s *State) pace(user string, to events.Time) {
	if to != 0 {
		s.paces[user], s.furthestPace = to, max(s.furthestPace, to)
	}
}

// dropFullPaces forgets the users whose allowance is whole.
func (s *State) dropFullPaces() {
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
