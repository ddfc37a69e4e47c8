package fit

import (
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Limits returns all that would stop a request from being charged to an
// account, whatever room there is. The slice is good until the next call.
func (j *Judge) Limits(r *state.Request, account state.AccountID) []events.Limit {
	limits := j.appendMaxes(j.scratch[:0], r, account)
	if leaf := j.s.Leaf(r).Policy; leaf.LimitsUsers() || leaf.AppsLimited || leaf.Ordering == events.OrderingStrict {
		limits = j.appendStrictOrder(j.appendAppLimits(j.appendUserLimit(limits, r, account), r), r)
	}
	j.scratch = limits
	return limits
}

// Placeable reports whether a request could be placed now, on any partition.
func (p *Probe) Placeable() bool {
	for account := range p.j.accounts(p.request) {
		if len(p.j.Limits(p.request, account)) == 0 && p.Best(p.j.s.Account(account).Partition) != 0 {
			return true
		}
	}
	return false
}

func (j *Judge) limitOf(a *state.Account, need state.Need) int64 {
	if need.Slot == resource.NoSlot {
		return j.ceilingOf(a, need)
	}
	return a.Limit.At(need.Slot)
}

func (j *Judge) ceilingOf(a *state.Account, need state.Need) int64 {
	return j.s.Policy.Ceiling(j.s.Queue(a.Queue).Policy, j.s.Partition(a.Partition).Name, need.Name)
}

func (j *Judge) appendMaxes(limits []events.Limit, r *state.Request, account state.AccountID) []events.Limit {
	needs := j.s.Shape(r.Shape).Needs
	for a := j.s.Account(account); a.Parent != 0; a = j.s.Account(a.Parent) {
		for _, need := range needs {
			limit, used := j.limitOf(a, need), a.Used.At(need.Slot)
			if need.Amount <= limit-used || j.onlyInherits(a, need) {
				continue
			}
			limits = append(limits, events.Limit{
				Code: events.LimitQueueMax, Queue: j.s.Queue(a.Queue).Path, Partition: j.s.Partition(a.Partition).Name,
				Key: need.Name, Used: number(need.Name, used), Need: number(need.Name, need.Amount), Limit: number(need.Name, limit),
			})
		}
	}
	return limits
}

// onlyInherits reports whether a queue's limit is just its parent's. The parent
// then stops whatever it does, and is the one to name.
func (j *Judge) onlyInherits(a *state.Account, need state.Need) bool {
	return !j.s.Queue(a.Queue).Policy.SetsMax(j.s.Partition(a.Partition).Name) &&
		j.limitOf(a, need) == j.limitOf(j.s.Account(a.Parent), need)
}

func number(name string, amount int64) events.Number { return events.Quantity(amount).Number(name) }

func (j *Judge) appendAppLimits(limits []events.Limit, r *state.Request) []events.Limit {
	if j.s.App(r.App).Running > 0 {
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
	if head.Born == 0 || new(order.RankOf(j.s, head)).Compare(new(order.RankOf(j.s, r))) >= 0 {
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
