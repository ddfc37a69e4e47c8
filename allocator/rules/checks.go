package rules

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// checks lists the checks, in the order that an explanation gives their reasons.
var checks = [...]*Check{
	&partition,
	&dedicated,
	&constraint,
	&maintenance,
	&unhealthy,
	&setAside,
	&booked,
	&window,
	&failedHere,
	&spread,
	&same,
	&insufficient,
	&reserved,
	&locality,
	&borrowWait,
}

// CheckCount is the number of checks.
const CheckCount = len(checks)

// Check is a test that a node must pass before a request is placed on it.
type Check struct {
	Code events.Check
	Kind Kind
	// Applies, if set, reports whether the request can fail the check at all. It may depend only on the request, the config, and whether there are windows or bookings.
	Applies func(*state.State, *state.Request) bool
	// WaitEnds takes the place of Applies for a wait. It returns when the check next relaxes, or 0 if the wait is over.
	WaitEnds func(*state.State, *state.Request) events.Time
	Reads    Reads
	Wakes    Wakes
	// Fails returns the ways in which a live node fails the check, or 0. A grant may make a node fail, but never make it pass.
	Fails func(*Probe, *state.Node) Failures
	// Explain, if set, returns the details of one failure. The node is nil if only the reason's key is wanted.
	Explain func(p *Probe, n *state.Node, failure int) events.Reason
}

// Failures has a bit for each way in which a node fails a check, such as one for each resource that it lacks.
type Failures uint64

// FailsIf gives the failures of a check that can fail in one way only.
func FailsIf(fails bool) Failures {
	if fails {
		return 1
	}
	return 0
}

// Kind says what it means for a node to fail a check.
type Kind int

// The kinds.
const (
	// Eligibility checks read nothing of the node but its description. A request that no node is eligible for never fits.
	Eligibility Kind = iota
	// Blocking checks rule a node out for now. It is neither reserved nor cleared by preemption.
	Blocking
	// Room checks pass once other work has gone. Reservations and preemption know the two of them by name, so add no more.
	Room
	// SoftWait checks keep a request off a node for a time, in the hope of a better one.
	SoftWait
)

// CheckSet has a bit for each of some checks, by its index in the table.
type CheckSet uint32

// Sets of checks that other packages need.
var (
	AllChecks         = checksWhere(func(*Check) bool { return true })
	EligibilityChecks = checksWhere(func(c *Check) bool { return c.Kind == Eligibility })
	BlockingChecks    = checksWhere(func(c *Check) bool { return c.Kind == Blocking })
	RoomChecks        = checksWhere(func(c *Check) bool { return c.Kind == Room })
	SoftWaits         = checksWhere(func(c *Check) bool { return c.Kind == SoftWait })

	alwaysApply = checksWhere(func(c *Check) bool { return c.Applies == nil && c.WaitEnds == nil })
	timedChecks = ChecksWokenBy(WaitEnded)
)

func checksWhere(test func(*Check) bool) (set CheckSet) {
	for i, c := range checks {
		if test(c) {
			set |= 1 << i
		}
	}
	return set
}

// ChecksNamed returns the checks with the given codes.
func ChecksNamed(codes ...events.Check) CheckSet {
	return checksWhere(func(c *Check) bool { return slices.Contains(codes, c.Code) })
}

// ChecksWokenBy returns the checks that any of some changes can lift.
func ChecksWokenBy(changes Wakes) CheckSet {
	return checksWhere(func(c *Check) bool { return c.Wakes&changes != 0 })
}

// All yields each check of the set, with its index.
func (set CheckSet) All() iter.Seq2[int, *Check] {
	return func(yield func(int, *Check) bool) {
		for left := set; left != 0; left &= left - 1 {
			if i := bits.TrailingZeros32(uint32(left)); !yield(i, checks[i]) {
				return
			}
		}
	}
}

func (set CheckSet) reads() (reads Reads) {
	for _, c := range set.All() {
		reads |= c.Reads
	}
	return reads
}

// Wakes returns the changes that can lift any check of the set.
func (set CheckSet) Wakes() (wakes Wakes) {
	for _, c := range set.All() {
		wakes |= c.Wakes
	}
	return wakes
}

// ThatApply returns the checks of the set that apply to a waiting request now.
func (set CheckSet) ThatApply(s *state.State, r *state.Request) CheckSet {
	for i, c := range (set &^ alwaysApply).All() {
		if c.Applies != nil && !c.Applies(s, r) || c.WaitEnds != nil && c.WaitEnds(s, r) == 0 {
			set &^= 1 << i
		}
	}
	return set
}

// NextWaitEnd returns when time alone next relaxes a check for a waiting request, or 0.
func NextWaitEnd(s *state.State, r *state.Request) (next events.Time) {
	for _, c := range timedChecks.All() {
		next = state.Earliest(next, c.WaitEnds(s, r))
	}
	return next
}
