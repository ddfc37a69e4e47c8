package fit

import (
	"slices"

	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Limits returns all that would stop a request from being charged to an
// account, whatever room there is. The slice is good until the next call.
func (j *Judge) Limits(r *state.Request, account state.AccountID) []events.Limit {
	limits := j.appendGrantRate(j.appendMaxes(j.scratch[:0], r, account, r.Unit()), r)
	// Work has been stopped for a request with held room, so nothing that has changed since may turn it away.
	if leaf := j.s.Leaf(r).Policy; !r.IsHeld() && (leaf.LimitsUsers() || leaf.AppsLimited || leaf.Ordering == events.OrderingStrict) {
		limits = j.appendStrictOrder(j.appendAppLimits(j.appendUserLimit(limits, r, account), r), r)
	}
	j.scratch = limits
	return limits
}

// OnlyMaxes reports whether every limit is a queue's max, which work that ends can lift.
func OnlyMaxes(limits []events.Limit) bool {
	return len(limits) == 0 || limits[len(limits)-1].Code == events.LimitQueueMax
}

func (j *Judge) appendGrantRate(limits []events.Limit, r *state.Request) []events.Limit {
	if !j.s.IsPaced(r) {
		return limits
	}
	return append(limits, events.Limit{
		Code: events.LimitGrantRate, Queue: j.s.Leaf(r).Path, Need: events.Whole(r.Units(r.Unit())), Limit: events.Whole(state.GrantsPerSecond),
	})
}

// IsGrantRate is true of the one limit that passes by itself.
func IsGrantRate(limit events.Limit) bool { return limit.Code == events.LimitGrantRate }

// Overdrafts returns the maxes that a request's account is past, in a trial that has granted it.
func (j *Judge) Overdrafts(r *state.Request) []events.Limit {
	return j.appendMaxes(nil, r, r.Account, 0)
}

// CountsAgainst reports whether an ask that is charged to an account uses up any of some maxes.
func (j *Judge) CountsAgainst(maxes []events.Limit, account state.AccountID, ask *resource.Vector) bool {
	return slices.ContainsFunc(maxes, func(limit events.Limit) bool {
		return ask.At(j.s.Names.Slot(limit.Key)) > 0 && j.s.IsUnder(account, j.accountOf(&limit))
	})
}

func (j *Judge) accountOf(limit *events.Limit) state.AccountID {
	return j.s.FindAccount(j.s.FindQueue(limit.Queue), j.s.FindPartition(limit.Partition))
}

func (j *Judge) limitOf(a *state.Account, need state.Need) int64 {
	if need.Slot == resource.NoSlot {
		return j.ceilingOf(a, need)
	}
	return j.s.Entitlement(a).Limit.At(need.Slot)
}

func (j *Judge) ceilingOf(a *state.Account, need state.Need) int64 {
	return j.s.Policy.Ceiling(j.s.Queue(a.Queue).Policy, j.s.Partition(a.Partition).Name, need.Name)
}

// appendMaxes appends the maxes that leave no headroom for so many of a request's allocations.
func (j *Judge) appendMaxes(limits []events.Limit, r *state.Request, account state.AccountID, members int) []events.Limit {
	needs := j.s.Shape(r.Shape).Needs
	for id, a := account, j.s.Account(account); a.Parent != 0; id, a = a.Parent, j.s.Account(a.Parent) {
		for _, need := range needs {
			limit, used, wanted := j.limitOf(a, need), a.Used.At(need.Slot), need.Amount*int64(members)
			if limit == resource.Unlimited || wanted <= limit-used-a.Reserved.At(need.Slot) || j.onlyInherits(a, need) {
				continue
			}
			if kept := j.keptFrom(r, id, need.Slot); wanted > limit-used-kept {
				limits = append(limits, events.Limit{
					Code: events.LimitQueueMax, Queue: j.s.Queue(a.Queue).Path, Partition: j.s.Partition(a.Partition).Name,
					Key: need.Name, Used: number(need.Name, used+kept),
					Need: number(need.Name, wanted), Limit: number(need.Name, limit),
				})
				if kept > 0 {
					limits[len(limits)-1].Reserved = new(number(need.Name, kept))
				}
			}
		}
	}
	return limits
}

// keptFrom sums the headroom under an account that reservations keep from a request.
func (j *Judge) keptFrom(r *state.Request, account state.AccountID, slot resource.Slot) (kept int64) {
	if j.s.Account(account).Reserved.At(slot) == 0 {
		return 0
	}
	for _, id := range j.s.Holders() {
		if holder := j.s.Request(id); j.s.IsUnder(holder.Account, account) && j.keepsHeadroom(holder, r) {
			kept += j.s.Shape(holder.Shape).Ask.At(slot) * int64(holder.Reservation.Members)
		}
	}
	return kept
}

// keepsHeadroom reports whether a holder's reservation counts against the maxes of a request.
// Between two holders only one counts the other, or both could wait for ever.
func (j *Judge) keepsHeadroom(holder, r *state.Request) bool {
	theirs, own := holder.Reservation, r.Reservation
	switch {
	case theirs.Stalled || !j.binds(holder, r):
		return false
	case own == nil:
		return true
	case theirs.Held != own.Held:
		return theirs.Held
	}
	return theirs.Seniority < own.Seniority
}

// onlyInherits reports whether a queue's limit is just its parent's. The parent
// then stops whatever it does, and is the one to name.
func (j *Judge) onlyInherits(a *state.Account, need state.Need) bool {
	return !j.s.Queue(a.Queue).Policy.SetsMax(j.s.Partition(a.Partition).Name) &&
		j.limitOf(a, need) == j.limitOf(j.s.Account(a.Parent), need)
}

func number(name string, amount int64) events.Number { return events.Quantity(amount).Number(name) }

func (j *Judge) appendAppLimits(limits []events.Limit, r *state.Request) []events.Limit {
	if j.s.App(r.App).Started() {
		return limits
	}
	for q := j.s.Leaf(r); q.Policy.AppsLimited; q = j.s.Queue(q.Parent) {
		if running := int(q.RunningApps); running >= q.Policy.MaxApps {
			limits = append(limits, events.Limit{
				Code: events.LimitApps, Queue: q.Path,
				Used: events.Whole(running), Need: events.Whole(1), Limit: events.Whole(q.Policy.MaxApps),
			})
		}
	}
	return limits
}

// contends reports whether a request is in the running for room: waiting can
// help it, and no limit on apps holds it back.
func (j *Judge) contends(r *state.Request) bool {
	return len(j.appendAppLimits(nil, r)) == 0 && j.EverFits(r)
}

// strictHead remembers the request that nothing in one strict leaf may overtake.
type strictHead struct {
	version uint64
	account state.AccountID
	request state.RequestID
}

func (j *Judge) appendStrictOrder(limits []events.Limit, r *state.Request) []events.Limit {
	leaf := j.s.Leaf(r)
	if leaf.Policy.Ordering != events.OrderingStrict {
		return limits
	}
	head := j.s.Request(j.headOf(r.Account))
	if head.Born == 0 || !order.Ahead(j.s, head, r) {
		return limits
	}
	return append(limits, events.Limit{Code: events.LimitStrictOrder, Queue: leaf.Path, Behind: head.ID})
}

func (j *Judge) headOf(account state.AccountID) state.RequestID {
	if j.head.version != j.s.Version || j.head.account != account {
		j.head = strictHead{version: j.s.Version, account: account}
		for id := range j.order.Firsts(account, false) {
			if j.contends(j.s.Request(id)) {
				j.head.request = id
				break
			}
		}
	}
	return j.head.request
}
