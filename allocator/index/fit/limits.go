package fit

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/invariants"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// limitCache has what the limits last asked about a leaf. Each answer holds until the state changes.
type limitCache struct {
	headOf  leafAt
	head    state.RequestID
	users   flat.Column[state.AccountID, *leafUsers]
	scratch []events.Limit
}

type leafUsers struct {
	rules.LeafUsers
	of leafAt
}

type leafAt struct {
	version   uint64
	account   state.AccountID
	borrowing bool
}

// Limits returns every limit that stops a request from being charged to an account. The slice is valid until the next call.
func (x *Index) Limits(r *state.Request, account state.AccountID) []events.Limit {
	x.limits.scratch = x.Cluster.AppendLimits(x.limits.scratch[:0], r, account)
	if invariants.Enabled {
		verify(x, "the limits", append([]events.Limit(nil), x.limits.scratch...), func(x *Index) []events.Limit { return x.Limits(r, account) })
	}
	return x.limits.scratch
}

// Waiting implements [rules.Index].
func (x *Index) Waiting(account state.AccountID, borrowing bool) iter.Seq[state.RequestID] {
	if x.isPlain() {
		return slices.Values(x.allWaiting(account, borrowing))
	}
	return x.order.Firsts(account, borrowing)
}

// StrictHead implements [rules.Index].
func (x *Index) StrictHead(account state.AccountID) state.RequestID {
	if now := (leafAt{version: x.s.Version, account: account}); x.limits.headOf != now {
		x.limits.headOf, x.limits.head = now, x.Cluster.StrictHead(account)
	}
	return x.limits.head
}

// LeafUsers implements [rules.Index].
func (x *Index) LeafUsers(account state.AccountID, borrowing bool) *rules.LeafUsers {
	cached := x.limits.users.At(account)
	if *cached == nil {
		*cached = &leafUsers{}
	}
	u := *cached
	if now := (leafAt{x.s.Version, account, borrowing}); u.of != now {
		u.of = now
		u.Reset(&x.Cluster, account, borrowing)
	}
	return &u.LeafUsers
}

// ParkNeverFitting parks the first requests of a strict leaf that never fit, so that the search for its head can skip them.
// It changes the order index, so it must not be called during a trial.
func (x *Index) ParkNeverFitting(r *state.Request) {
	if !rules.InStrictLeaf(x.s, r) || x.limits.headOf == (leafAt{version: x.s.Version, account: r.Account}) {
		return
	}
	for id := range x.order.Firsts(r.Account, false) {
		if x.EverFits(x.s.Request(id)) {
			return
		}
		x.order.Park(id, order.NeverFits)
	}
}
