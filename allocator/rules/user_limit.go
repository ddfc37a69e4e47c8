package rules

import (
	"math/bits"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// userLimit is YARN's limit on one user's share of a leaf that sets min_user_percent or user_limit_factor.
// As in YARN, the grant that takes a user past the limit is allowed, whatever its size.
//
// A request that it has stopped may be parked until its leaf changes: see index/order/parked.go. It gets through when its user's work
// ends, or when the limit rises: other users stop waiting or use more, or the leaf's guarantee grows.
var userLimit = Limit{
	Code:              events.LimitUser,
	Applies:           func(s *state.State, r *state.Request) bool { return s.Leaf(r).Policy.LimitsUsers() },
	WaivedIfHeld:      true,
	Reads:             ReadsUser,
	Wakes:             AnyDecision,
	Append:            appendUserLimit,
	SurvivesMoreNodes: userLimitSurvivesMoreNodes,
}

func appendUserLimit(c *Cluster, found []events.Limit, r *state.Request, account state.AccountID) []events.Limit {
	user := c.userAccountIn(r, account)
	if user.Running == 0 {
		return found
	}
	u := c.Index.LeafUsers(account, account != r.Account)
	used := u.shareOf(&user.Used)
	// Each sum over the users can only raise the limit, so a sum is taken only if the user is over the limit without it.
	if used <= u.limit(user.User, u.leafUsed, 0) {
		return found
	}
	even := u.evenShare(r, used)
	if used <= u.limit(user.User, u.leafUsed, even) {
		return found
	}
	limit := u.limit(user.User, u.usedByAll(), even)
	if used <= limit {
		return found
	}
	return append(found, u.reason(r, account, &user.Used, limit))
}

func (f *userFormula) reason(r *state.Request, account state.AccountID, used *resource.Vector, limit int64) events.Limit {
	c := f.c
	slot := c.dominantResource(used, &f.total)
	name := c.Names[slot]
	return events.Limit{
		Code: events.LimitUser, Queue: c.Leaf(r).Path, Partition: c.Partition(c.Account(account).Partition).Name, Key: name,
		Used: number(name, used.At(slot)), Need: number(name, c.Shape(r.Shape).Ask.At(slot)*int64(r.GangSize())),
		Limit: number(name, resource.Ratio{Num: limit, Den: f.one}.Floor(f.total.At(slot))),
	}
}

// userLimitSurvivesMoreNodes works the limit out for a vast cluster, in which no other user would be left waiting.
func userLimitSurvivesMoreNodes(c *Cluster, r *state.Request, account state.AccountID) bool {
	if len(appendUserLimit(c, nil, r, account)) == 0 {
		return false
	}
	f, user := c.vastUserFormula(r, account, &c.Partition(c.Account(account).Partition).Total), c.userAccountIn(r, account)
	return f.shareOf(&user.Used) > f.limit(user.User, 0, resource.Unlimited)
}

// vastUserFormula is the formula for a partition that has a vast multiple of some total.
func (c *Cluster) vastUserFormula(r *state.Request, account state.AccountID, total *resource.Vector) userFormula {
	a, largest := c.Account(account), int64(1)
	for slot := range total.Len() {
		largest = max(largest, total.At(slot))
	}
	vast := resource.Vector{}.Plus(total, max(1, 1<<60/largest))
	return c.newUserFormula(a, new(c.AllowanceIf(c.Leaf(r).Policy, c.Partition(a.Partition).Name, vast)), vast, account != r.Account)
}

// userAccountIn returns the totals of a request's user in the request's own account, or in one that it borrows through.
func (c *Cluster) userAccountIn(r *state.Request, account state.AccountID) *state.UserAccount {
	if account == r.Account {
		return c.UserAccount(r.UserAccount)
	}
	return c.UserAccount(c.FindUserAccount(account, r.ID.User()))
}

const million = 1_000_000

// userFormula is YARN's formula for one leaf on one partition. Its amounts are dominant shares of the partition, in fixed point.
type userFormula struct {
	c     *Cluster
	leaf  *state.QueuePolicy
	total resource.Vector
	// one is the whole partition. It is a multiple of the total of the leaf's dominant resource, so shares of that are exact.
	one int64

	step, guarantee, most int64 // m, Q and cap in docs/reference/rules.md
}

func (c *Cluster) newUserFormula(a *state.Account, allowance *state.Allowance, total resource.Vector, borrowing bool) userFormula {
	f := userFormula{c: c, leaf: c.Queue(a.Queue).Policy, total: total}
	f.one = total.At(c.dominantResource(&a.Used, &total))
	f.one <<= max(0, 40-bits.Len64(uint64(f.one)))
	f.step = f.shareOf(new(c.Names.Vector(c.Policy.MinAllocation)))
	guarantee := f.shareOf(&allowance.Guarantee)
	f.guarantee = max(guarantee, f.step)
	switch {
	case borrowing:
		f.most = f.one
	case f.leaf.UserLimitFactor == nil || guarantee == 0:
		f.most = resource.RoundDown(f.shareOf(&allowance.Max), f.step)
	default:
		f.most = resource.Ratio{Num: f.leaf.UserLimitFactor.Millionths(), Den: million}.Floor(f.guarantee)
	}
	return f
}

// dominantResource returns the resource of which used is the largest share of total. A tie goes to the first by name.
func (c *Cluster) dominantResource(used, total *resource.Vector) resource.Slot {
	if c.Policy.Calculator == events.CalculatorMemory {
		return resource.Memory
	}
	share, found := c.Share(used, total), resource.NoSlot
	for slot := range total.Len() {
		own := resource.Ratio{Num: used.At(slot), Den: total.At(slot)}
		if own.Den > 0 && own.Compare(share) == 0 && (found == resource.NoSlot || c.Names[slot] < c.Names[found]) {
			found = slot
		}
	}
	return found
}

func (f *userFormula) shareOf(v *resource.Vector) int64 { return f.c.Share(v, &f.total).Ceil(f.one) }

func (f *userFormula) weight(user string) int64 {
	if weight, given := f.leaf.WeightOf(user); given {
		return weight.Millionths()
	}
	return million
}

// limit returns a user's limit, given what all users use together and an active user's even share.
func (f *userFormula) limit(user string, usedByAll, even int64) int64 {
	current := f.guarantee
	if used := resource.RoundUp(usedByAll, f.step); used >= f.guarantee {
		current = resource.Sum(used, f.step)
	}
	floor := current
	if percent := f.leaf.MinUserPercent; percent != nil {
		floor = resource.Ratio{Num: percent.Millionths(), Den: 100 * million}.Ceil(current)
	}
	unweighted := resource.RoundUp(min(max(even, floor), f.most), f.step)
	return resource.RoundDown(resource.Ratio{Num: f.weight(user), Den: million}.Floor(unweighted), f.step)
}

// LeafUsers is the formula for one account, with the sums over its users. Each sum is taken when it is first needed.
type LeafUsers struct {
	userFormula
	account   state.AccountID
	borrowing bool
	// leafUsed is the leaf's dominant share, which is at most the sum of its users' shares.
	leafUsed int64

	summedAll, summedActive           bool
	allUsed, activeUsed, activeWeight int64
	// A user is active if activeIn has the present round for them. That way a reset need not clear it.
	activeIn flat.Column[state.UserAccountID, uint64]
	round    uint64
}

// Reset prepares u for an account in the present state.
func (u *LeafUsers) Reset(c *Cluster, account state.AccountID, borrowing bool) {
	a := c.Account(account)
	*u = LeafUsers{account: account, borrowing: borrowing, activeIn: u.activeIn, round: u.round + 1}
	u.userFormula = c.newUserFormula(a, &c.Entitlement(a).Allowance, c.Partition(a.Partition).Total, borrowing)
	u.leafUsed = u.shareOf(&a.Used)
}

func (u *LeafUsers) usedByAll() int64 {
	if !u.summedAll {
		for id := range u.c.UserAccounts(u.c.Account(u.account)) {
			u.allUsed = resource.Sum(u.allUsed, u.shareOf(&u.c.UserAccount(id).Used))
		}
		u.summedAll = true
	}
	return u.allUsed
}

func (u *LeafUsers) isActive(r *state.Request) bool { return *u.activeIn.At(r.UserAccount) == u.round }

// sumActive sums over the users who have a request that contends for room.
// In a strict leaf only the head contends, and evenShare counts its user.
func (u *LeafUsers) sumActive() {
	u.summedActive = true
	if u.leaf.Ordering == events.OrderingStrict {
		return
	}
	inactive := u.c.Account(u.account).Users()
	if u.borrowing {
		inactive = state.NoLimit // a borrower may have no totals here yet
	}
	for id := range u.c.Index.Waiting(u.account, u.borrowing) {
		if inactive == 0 {
			return
		}
		if r := u.c.Request(id); !u.isActive(r) && u.c.contends(r) {
			inactive--
			*u.activeIn.At(r.UserAccount) = u.round
			u.activeWeight = resource.Sum(u.activeWeight, u.weight(u.c.UserAccount(r.UserAccount).User))
			u.activeUsed = resource.Sum(u.activeUsed, u.shareOf(&u.c.userAccountIn(r, u.account).Used))
		}
	}
}

// evenShare divides what the active users use by their weights. The user of r, whose share is used, always counts as active.
func (u *LeafUsers) evenShare(r *state.Request, used int64) int64 {
	if !u.summedActive {
		u.sumActive()
	}
	activeUsed, activeWeight := u.activeUsed, u.activeWeight
	if !u.isActive(r) {
		activeUsed, activeWeight = resource.Sum(activeUsed, used), resource.Sum(activeWeight, u.weight(u.c.UserAccount(r.UserAccount).User))
	}
	if activeWeight == 0 {
		return 0
	}
	return resource.Ratio{Num: million, Den: activeWeight}.Ceil(resource.Sum(activeUsed, u.step))
}
