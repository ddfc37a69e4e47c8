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
	if weight, given := u.leaf.WeightOf(user); given {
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
	// Each count can only raise the limit, so a user who is within it spares the rest.
	if used <= u.of(t.User, u.base(u.leafUsed, 0)) {
		return limits
	}
	even := j.evenShare(u, r, used)
	if used <= u.of(t.User, u.base(u.leafUsed, even)) {
		return limits
	}
	limit := u.of(t.User, u.base(j.consumed(u), even))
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
