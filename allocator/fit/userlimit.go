package fit

import (
	"math/bits"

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

// of returns a user's limit, given what all users have consumed and an active user's even share.
func (u *userLimit) of(user string, consumed, even int64) int64 {
	current := u.guarantee
	if consumed = resource.RoundUp(consumed, u.step); consumed >= u.guarantee {
		current = resource.Sum(consumed, u.step)
	}
	floor := current
	if percent := u.leaf.MinUserPercent; percent != nil {
		floor = resource.Ratio{Num: percent.Millionths(), Den: 100 * million}.Ceil(current)
	}
	base := resource.RoundUp(min(max(even, floor), u.most), u.step)
	return resource.RoundDown(resource.Ratio{Num: u.weight(user), Den: million}.Floor(base), u.step)
}

// crowd remembers the sums over the users of one leaf's account.
type crowd struct {
	version   uint64
	account   state.AccountID
	borrowing bool

	active                             map[string]bool
	consumed, activeUsed, activeWeight int64
}

func (j *Judge) crowdOf(u *userLimit, account state.AccountID, borrowing bool) *crowd {
	c := &j.crowd
	if c.version == j.s.Version && c.account == account && c.borrowing == borrowing {
		return c
	}
	*c = crowd{version: j.s.Version, account: account, borrowing: borrowing, active: map[string]bool{}}
	// In a strict leaf all wait on the order but one, who is counted when it asks.
	if u.leaf.Ordering != events.OrderingStrict {
		for id := range j.order.Firsts(account, borrowing) {
			r := j.s.Request(id)
			if user := j.s.Tenant(r.Tenant).User; !c.active[user] && j.contends(r) {
				c.active[user], c.activeWeight = true, resource.Sum(c.activeWeight, u.weight(user))
			}
		}
	}
	for id := range j.s.Tenants(j.s.Account(account)) {
		t := j.s.Tenant(id)
		used := u.shareOf(&t.Used)
		if c.consumed = resource.Sum(c.consumed, used); c.active[t.User] {
			c.activeUsed = resource.Sum(c.activeUsed, used)
		}
	}
	return c
}

// evenShare splits what the active users have by their weights. The user who asks counts as one of them.
func (c *crowd) evenShare(u *userLimit, user string, used int64) int64 {
	activeUsed, activeWeight := c.activeUsed, c.activeWeight
	if !c.active[user] {
		activeUsed, activeWeight = resource.Sum(activeUsed, used), resource.Sum(activeWeight, u.weight(user))
	}
	if activeWeight == 0 {
		return 0
	}
	return resource.Ratio{Num: million, Den: activeWeight}.Ceil(resource.Sum(activeUsed, u.step))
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
	a, t := j.s.Account(account), j.tenantOn(r, account)
	if t.Running == 0 || !j.s.Leaf(r).Policy.LimitsUsers() {
		return limits
	}
	partition, borrowing := j.s.Partition(a.Partition), account != r.Account
	u := j.newUserLimit(a, &a.Allowance, partition.Total, borrowing)
	used := u.shareOf(&t.Used)
	if used <= u.of(t.User, u.shareOf(&a.Used), 0) {
		return limits // within the least that the limit can be, so the other users need no counting
	}
	c := j.crowdOf(&u, account, borrowing)
	limit := u.of(t.User, c.consumed, c.evenShare(&u, t.User, used))
	if used <= limit {
		return limits
	}
	slot := j.dominant(&t.Used, &u.total)
	name := j.s.Names[slot]
	return append(limits, events.Limit{
		Code: events.LimitUser, Queue: j.s.Leaf(r).Path, Partition: partition.Name, Key: name,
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
	return u.shareOf(&t.Used) > u.of(t.User, 0, resource.Unlimited)
}
