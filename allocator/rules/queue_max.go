package rules

import (
	"iter"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// queueMax stops a grant that would take the leaf, or any queue above it, past its max: now, or when a claim
// that binds it begins. state/shares.go works out each max.
//
// A request that it has stopped is tried again after every decision. It gets through when work under the queue ends, a claim
// ends or moves, or the max grows with the cluster or the config.
var queueMax = Limit{
	Code:              events.LimitQueueMax,
	Applies:           func(s *state.State, r *state.Request) bool { return !hasLostAccess(s, r) },
	Reads:             ReadsLeaf | ReadsGangSize | ReadsExpectedRun | ReadsClaims,
	Wakes:             AnyDecision,
	Append:            appendMaxes,
	SurvivesMoreNodes: maxSurvivesMoreNodes,
}

func appendMaxes(c *Cluster, found []events.Limit, r *state.Request, leaf state.AccountID) []events.Limit {
	for id, need := range c.ContestedMaxes(r, leaf, r.GangSize()) {
		a := c.Account(id)
		limit, used, kept := c.MaxOf(a, need), a.Used.At(need.Slot), int64(0)
		if a.Reserved.At(need.Slot) > 0 {
			kept = c.Index.KeptUnder(r, id, need.Slot)
		}
		if need.Amount <= limit-used-kept {
			continue
		}
		found = append(found, maxReason(c, a, need, used+kept, limit))
		if kept > 0 {
			found[len(found)-1].Reserved = new(number(need.Name, kept))
		}
	}
	return found
}

func maxReason(c *Cluster, a *state.Account, need state.Need, used, limit int64) events.Limit {
	return events.Limit{
		Code: events.LimitQueueMax, Queue: c.Queue(a.Queue).Path, Partition: c.Partition(a.Partition).Name,
		Key: need.Name, Used: number(need.Name, used), Need: number(need.Name, need.Amount), Limit: number(need.Name, limit),
	}
}

// ContestedMaxes yields the maxes that could not take some allocations of a request if every claim were in use now,
// from its leaf up. Each comes with what those allocations need of the resource in all.
func (c *Cluster) ContestedMaxes(r *state.Request, leaf state.AccountID, allocations int) iter.Seq2[state.AccountID, state.Need] {
	return func(yield func(state.AccountID, state.Need) bool) {
		for id, a := leaf, c.Account(leaf); a.Parent != 0; id, a = a.Parent, c.Account(a.Parent) {
			for _, need := range c.Shape(r.Shape).Needs {
				need.Amount *= int64(allocations)
				limit := c.MaxOf(a, need)
				if limit == resource.Unlimited || need.Amount <= limit-a.Used.At(need.Slot)-a.Reserved.At(need.Slot) || c.onlyInherits(a, need) {
					continue
				}
				if !yield(id, need) {
					return
				}
			}
		}
	}
}

// Max is an account's max for one resource.
type Max struct {
	Account state.AccountID
	Slot    resource.Slot
}

// MaxesBesideClaims returns the maxes that keep a request from reserving nodes: those that could not take it beside what runs,
// its own claims and those that bind it. Replaced, unless it is nil, is the claim whose place it would take.
func (c *Cluster) MaxesBesideClaims(r *state.Request, leaf state.AccountID, replaced *state.Claim) (maxes []Max) {
	for id, need := range c.ContestedMaxes(r, leaf, r.GangSize()) {
		a := c.Account(id)
		left := c.MaxOf(a, need) - a.Used.At(need.Slot) - need.Amount
		if left < 0 || c.claimedUnder(r, a, need.Slot, replaced) > left {
			maxes = append(maxes, Max{id, need.Slot})
		}
	}
	return maxes
}

func (c *Cluster) claimedUnder(r *state.Request, a *state.Account, slot resource.Slot, replaced *state.Claim) (sum int64) {
	for _, id := range c.ClaimsUnder(nil, a) {
		claim := c.Claim(id)
		if owner := c.Request(claim.Owner); claim != replaced && (owner == r || c.Binds(claim, r, replaced)) {
			sum += c.Shape(owner.Shape).Ask.At(slot) * int64(claim.Members)
		}
	}
	return sum
}

// MaxOf returns the most that an account may use of a resource, or Unlimited if only the nodes limit it.
func (c *Cluster) MaxOf(a *state.Account, need state.Need) int64 {
	if need.Slot == resource.NoSlot {
		return c.ceilingOf(a, need)
	}
	return c.Entitlement(a).Limit.At(need.Slot)
}

// maxInFull is what MaxOf would be with every node in service. Work on a node that has shrunk in maintenance can make it more for now.
func (c *Cluster) maxInFull(a *state.Account, need state.Need) int64 {
	if need.Slot == resource.NoSlot {
		return c.ceilingOf(a, need)
	}
	return max(c.Entitlement(a).LimitInFull.At(need.Slot), c.MaxOf(a, need))
}

// ceilingOf returns what an account's max would be in an endless cluster.
func (c *Cluster) ceilingOf(a *state.Account, need state.Need) int64 {
	return c.Policy.Ceiling(c.Queue(a.Queue).Policy, c.Partition(a.Partition).Name, need.Name)
}

// onlyInherits reports whether a queue's max is just its parent's. An explanation then names the parent alone.
func (c *Cluster) onlyInherits(a *state.Account, need state.Need) bool {
	return !c.Queue(a.Queue).Policy.SetsMax(c.Partition(a.Partition).Name) && c.MaxOf(a, need) == c.MaxOf(c.Account(a.Parent), need)
}

// ceiling is a max that stays however large the cluster grows, with what one allocation needs of it.
type ceiling struct {
	state.Need
	account state.AccountID
	limit   int64
}

// ceilings yields those that a request counts against, from its leaf up. It leaves out a queue that only inherits its parent's.
func (c *Cluster) ceilings(r *state.Request, leaf state.AccountID) iter.Seq[ceiling] {
	return func(yield func(ceiling) bool) {
		for id, a := leaf, c.Account(leaf); a.Parent != 0; id, a = a.Parent, c.Account(a.Parent) {
			for _, need := range c.Shape(r.Shape).Needs {
				limit, enforced := c.ceilingOf(a, need), c.Blocks(need.Slot) || c.Entitlement(a).Ceiling.At(resource.Memory) == 0
				if limit == resource.Unlimited || !enforced || c.Blocks(need.Slot) && limit == c.ceilingOf(c.Account(a.Parent), need) {
					continue
				}
				if !yield(ceiling{need, id, limit}) {
					return
				}
			}
		}
	}
}

func maxSurvivesMoreNodes(c *Cluster, r *state.Request, account state.AccountID) bool {
	for m := range c.ceilings(r, account) {
		a := c.Account(m.account)
		left := m.limit - a.Used.At(m.Slot) - m.Amount*int64(r.GangSize())
		if left < 0 || a.Reserved.At(m.Slot) > left && c.Index.KeptUnder(r, m.account, m.Slot) > left {
			return true
		}
	}
	return false
}

// Maxes returns the maxes that stop a request on its own partition.
func (c *Cluster) Maxes(r *state.Request) []events.Limit {
	return appendMaxes(c, nil, r, r.Account)
}
