package rules

import (
	"cmp"
	"sort"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// A turn honours a guarantee over time. A request that is too large for its leaf's guarantee, or keeps losing its room,
// earns running time while it waits, and is protected for that long.

// leastTurnMillis is what a request with no expected run must earn for a turn.
const leastTurnMillis = 60_000

// Credit is how a waiting request earns running time. The zero value earns none.
type Credit struct {
	// since is when its unpaid wait began. It earns at a rate of at most 1, up to most.
	since, most events.Time
	rate        resource.Ratio
}

// CreditOf returns the credit of a waiting request.
func CreditOf(s *state.State, r *state.Request) Credit {
	preemption, rate := s.Policy.Preemption, earningRate(s, r)
	if !preemption.Enabled || rate.Num == 0 || !r.EarnsTurns && rate.Num == rate.Den {
		return Credit{}
	}
	return Credit{r.Arrived() + r.Paid, state.Millis(*preemption.MaxTurn), rate}
}

// earningRate is the leaf's guarantee over the request's size, in its scarcest resource, and at most 1.
// If the leaf has no guarantee of anything that the request asks for, it is the leaf's share of the partition.
func earningRate(s *state.State, r *state.Request) resource.Ratio {
	guarantee, size := &s.Entitlement(s.Account(r.Account)).Guarantee, resource.Vector{}.Plus(&s.Shape(r.Shape).Ask, int64(r.GangSize()))
	if !s.Blocks(resource.CPU) {
		size.Set(resource.CPU, 0)
	}
	switch times := resource.Largest(&size, guarantee); {
	case times.Num == 0:
		return resource.Largest(guarantee, &s.PartitionOf(r).Total)
	case times.Num <= times.Den:
		return resource.Ratio{Num: 1, Den: 1}
	default:
		return resource.Ratio{Num: times.Den, Den: times.Num}
	}
}

// Earned returns the running time that has been earned by some time, in milliseconds.
func (c Credit) Earned(by events.Time) events.Time {
	if c.most == 0 {
		return 0
	}
	return min(c.most, events.Time(c.rate.Floor(int64(by-c.since))))
}

// Most returns the longest turn that can be earned, in milliseconds.
func (c Credit) Most() events.Time { return c.most }

// TurnComesAt returns the first time, from now on, at which the credit covers both a request's expected run and its wait until a
// given start. It may be [state.Never].
func (c Credit) TurnComesAt(s *state.State, r *state.Request, start events.Time) events.Time {
	run := LeastTurn(s, r)
	if run > c.most || start >= state.Never {
		return state.Never
	}
	from := max(s.Now, c.since+waitFor(run, c.rate))
	// The credit rises as the wait falls, and at the start the wait is 0.
	return from + events.Time(sort.Search(int(max(0, start-from)), func(i int) bool {
		at := from + events.Time(i)
		return c.Earned(at) >= start-at
	}))
}

// LeastTurn returns what a request must have earned before its turn comes, in milliseconds.
func LeastTurn(s *state.State, r *state.Request) events.Time {
	known, _ := s.KnownRun(r)
	return cmp.Or(state.Millis(known), leastTurnMillis)
}

// waitFor returns how long it takes to earn some running time.
func waitFor(run events.Time, rate resource.Ratio) events.Time {
	return events.Time(min(resource.Ratio{Num: rate.Den, Den: rate.Num}.Ceil(int64(run)), int64(state.Never)/2))
}

// PriceOfTurn returns the waiting time that has paid for a request's turn, which ends now.
func PriceOfTurn(s *state.State, r *state.Request) events.Duration {
	rate := earningRate(s, r)
	if rate.Num == 0 {
		return state.Span(s.Now - r.Arrived())
	}
	return state.Span(waitFor(min(s.Now, r.Protection.Until)-r.Protection.Since, rate))
}
