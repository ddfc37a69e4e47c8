package fit

import (
	"math/bits"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

const million = 1_000_000

// userLimit is YARN's formula, for one user in one leaf's account.
//
// Its amounts are dominant shares of the partition, in fixed point. One is a
// multiple of the total of the resource that the leaf uses most, so that for
// users of that resource the arithmetic is exact.
type userLimit struct {
	s     *state.State
	leaf  *state.QueuePolicy
	total resource.Vector
	one   int64

	step, guarantee, most int64 // YARN's m, Q and cap
}

func (j *Judge) newUserLimit(a *state.Account, allowance *state.Allowance, total resource.Vector, borrowing bool) userLimit {
	u := userLimit{s: j.s, leaf: j.s.Queue(a.Queue).Policy, total: total}
	u.one = total.At(j.dominant(&a.Used, &total))
	u.one <<= max(0, 40-bits.Len64(uint64(u.one)))
	u.step = u.shareOf(new(j.s.Names.Vector(j.s.Policy.MinAllocation)))
	guarantee := u.shareOf(&allowance.Guarantee)
	switch u.guarantee = max(guarantee, u.step); {
	case borrowing:
		u.most = u.one
	case u.leaf.UserLimitFactor == nil || guarantee == 0:
		u.most = resource.RoundDown(u.shareOf(&allowance.Max), u.step)
	default:
		u.most = resource.Ratio{Num: u.leaf.UserLimitFactor.Millionths(), Den: million}.Floor(u.guarantee)
	}
	return u
}

// dominant returns the resource that gives used its share of total, the first by name if several do.
func (j *Judge) dominant(used, total *resource.Vector) resource.Slot {
	if j.s.Policy.Calculator == events.CalculatorMemory {
		return resource.Memory
	}
	share, found := j.s.Share(used, total), resource.NoSlot
	for slot := range total.Len() {
		own := resource.Ratio{Num: used.At(slot), Den: total.At(slot)}
		if own.Den > 0 && own.Compare(share) == 0 && (found == resource.NoSlot || j.s.Names[slot] < j.s.Names[found]) {
			found = slot
		}
	}
	return found
}

func (u *userLimit) shareOf(v *resource.Vector) int64 { return u.s.Share(v, &u.total).Ceil(u.one) }

func (u *userLimit) weight(user string) int64 {
	if weight, given := u.leaf.UserWeights[user]; given {
		return weight.Millionths()
	}
	return million
}

// base returns the limit for the usual weight, given what all users have consumed and an active user's even share.
func (u *userLimit) base(consumed, even int64) int64 {
	current := u.guarantee
	if consumed = resource.RoundUp(consumed, u.step); consumed >= u.guarantee {
		current = resource.Sum(consumed, u.step)
	}
	floor := current
	if percent := u.leaf.MinUserPercent; percent != nil {
		floor = resource.Ratio{Num: percent.Millionths(), Den: 100 * million}.Ceil(current)
	}
	return resource.RoundUp(min(max(even, floor), u.most), u.step)
}

// of returns a user's limit.
func (u *userLimit) of(user string, base int64) int64 {
	return resource.RoundDown(resource.Ratio{Num: u.weight(user), Den: million}.Floor(base), u.step)
}

// crowd remembers the formula for one leaf's account, and the sums over its users.
type crowd struct {
	version   uint64
	account   state.AccountID
	borrowing bool
	userLimit
	// least is what the limit is at least, for a user of the usual weight.
	least int64

	// The rest is counted only if some user is past the least.
	counted                            bool
	consumed, activeUsed, activeWeight int64
}

func (j *Judge) crowdOf(account state.AccountID, borrowing bool) *crowd {
	c := &j.crowd
	if c.version != j.s.Version || c.account != account || c.borrowing != borrowing {
		a := j.s.Account(account)
		*c = crowd{version: j.s.Version, account: account, borrowing: borrowing}
		c.userLimit = j.newUserLimit(a, &a.Allowance, j.s.Partition(a.Partition).Total, borrowing)
		c.least = c.base(c.shareOf(&a.Used), 0)
	}
	return c
}

// headcount marks the tenants that are active in a crowd, by the number of its count.
type headcount struct {
	number uint64
	active flat.Column[state.TenantID, uint64]
}

func (h *headcount) has(id state.TenantID) bool { return *h.active.At(id) == h.number }

func (j *Judge) count(c *crowd) {
	c.counted = true
	j.headcount.number++
	// In a strict leaf all wait on the order but one, who is counted when it asks.
	if c.leaf.Ordering != events.OrderingStrict {
		j.countActive(c)
	}
	for id := range j.s.Tenants(j.s.Account(c.account)) {
		c.consumed = resource.Sum(c.consumed, c.shareOf(&j.s.Tenant(id).Used))
	}
}

func (j *Judge) countActive(c *crowd) {
	for id := range j.order.Firsts(c.account, c.borrowing) {
		r := j.s.Request(id)
		if j.headcount.has(r.Tenant) || !j.contends(r) {
			continue
		}
		*j.headcount.active.At(r.Tenant) = j.headcount.number
		c.activeWeight = resource.Sum(c.activeWeight, c.weight(j.s.Tenant(r.Tenant).User))
		c.activeUsed = resource.Sum(c.activeUsed, c.shareOf(&j.tenantOn(r, c.account).Used))
	}
}

// evenShare splits what the active users have by their weights. The user who asks counts as one of them.
func (c *crowd) evenShare(active bool, user string, used int64) int64 {
	activeUsed, activeWeight := c.activeUsed, c.activeWeight
	if !active {
		activeUsed, activeWeight = resource.Sum(activeUsed, used), resource.Sum(activeWeight, c.weight(user))
	}
	if activeWeight == 0 {
		return 0
	}
	return resource.Ratio{Num: million, Den: activeWeight}.Ceil(resource.Sum(activeUsed, c.step))
}

// tenantOn returns the books of a request's user in an account.
func (j *Judge) tenantOn(r *state.Request, account state.AccountID) *state.Tenant {
	if account == r.Account {
		return j.s.Tenant(r.Tenant)
	}
	return j.s.Tenant(j.s.FindTenant(account, r.ID.User()))
}

// appendUserLimit stops a user who is past the limit. As in YARN, the grant
// that takes a user past it is allowed, whatever its size.
func (j *Judge) appendUserLimit(limits []events.Limit, r *state.Request, account state.AccountID) []events.Limit {
	t := j.tenantOn(r, account)
	if t.Running == 0 || !j.s.Leaf(r).Policy.LimitsUsers() {
		return limits
	}
	u := j.crowdOf(account, account != r.Account)
	used := u.shareOf(&t.Used)
	if used <= u.of(t.User, u.least) {
		return limits // so the other users need no counting
	}
	if !u.counted {
		j.count(u)
	}
	limit := u.of(t.User, u.base(u.consumed, u.evenShare(j.headcount.has(r.Tenant), t.User, used)))
	if used <= limit {
		return limits
	}
	slot := j.dominant(&t.Used, &u.total)
	name := j.s.Names[slot]
	return append(limits, events.Limit{
		Code: events.LimitUser, Queue: j.s.Leaf(r).Path, Partition: j.s.Partition(j.s.Account(account).Partition).Name, Key: name,
		Used: number(name, t.Used.At(slot)), Need: number(name, j.s.Shape(r.Shape).Ask.At(slot)*int64(r.Unit())),
		Limit: number(name, resource.Ratio{Num: limit, Den: u.one}.Floor(u.total.At(slot))),
	})
}

// userLimitLasts reports whether a user would be past the limit even in a vast
// cluster, where nobody else would be left waiting.
func (j *Judge) userLimitLasts(r *state.Request, account state.AccountID) bool {
	a, t := j.s.Account(account), j.tenantOn(r, account)
	partition, largest := j.s.Partition(a.Partition), int64(1)
	for slot := range partition.Total.Len() {
		largest = max(largest, partition.Total.At(slot))
	}
	vast := resource.Vector{}.Plus(&partition.Total, max(1, 1<<60/largest))
	allowance := j.s.AllowanceIf(j.s.Leaf(r).Policy, partition.Name, vast)
	u := j.newUserLimit(a, &allowance, vast, account != r.Account)
	return u.shareOf(&t.Used) > u.of(t.User, u.base(0, resource.Unlimited))
}
