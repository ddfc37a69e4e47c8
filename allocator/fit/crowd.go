package fit

import (
	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// crowd remembers the formula for one leaf's account, and the sums over its users as they are needed.
type crowd struct {
	version   uint64
	account   state.AccountID
	borrowing bool
	userLimit
	// leafUsed is the share of the leaf as a whole, which is no more than the sum of its users' shares.
	leafUsed int64

	counted, summed                    bool
	activeUsed, activeWeight, consumed int64
}

func (j *Judge) crowdOf(account state.AccountID, borrowing bool) *crowd {
	c := &j.crowd
	if c.version != j.s.Version || c.account != account || c.borrowing != borrowing {
		a := j.s.Account(account)
		*c = crowd{version: j.s.Version, account: account, borrowing: borrowing}
		c.userLimit = j.newUserLimit(a, &j.s.Entitlement(a).Allowance, j.s.Partition(a.Partition).Total, borrowing)
		c.leafUsed = c.shareOf(&a.Used)
	}
	return c
}

// consumed sums the shares of all a crowd's users.
func (j *Judge) consumed(c *crowd) int64 {
	if !c.summed {
		for id := range j.s.Tenants(j.s.Account(c.account)) {
			c.consumed = resource.Sum(c.consumed, c.shareOf(&j.s.Tenant(id).Used))
		}
		c.summed = true
	}
	return c.consumed
}

// headcount marks the tenants that are active in a crowd, by the number of its count.
type headcount struct {
	number uint64
	active flat.Column[state.TenantID, uint64]
}

func (h *headcount) has(id state.TenantID) bool { return *h.active.At(id) == h.number }

func (j *Judge) countActive(c *crowd) {
	c.counted = true
	j.headcount.number++
	// In a strict leaf all wait on the order but one, who is counted when it asks.
	if c.leaf.Ordering == events.OrderingStrict {
		return
	}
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

// evenShare splits what the active users have by their weights. The user who asks, and has used so much, counts as one of them.
func (j *Judge) evenShare(c *crowd, r *state.Request, used int64) int64 {
	if !c.counted {
		j.countActive(c)
	}
	activeUsed, activeWeight := c.activeUsed, c.activeWeight
	if !j.headcount.has(r.Tenant) {
		activeUsed, activeWeight = resource.Sum(activeUsed, used), resource.Sum(activeWeight, c.weight(j.s.Tenant(r.Tenant).User))
	}
	if activeWeight == 0 {
		return 0
	}
	return resource.Ratio{Num: million, Den: activeWeight}.Ceil(resource.Sum(activeUsed, c.step))
}
