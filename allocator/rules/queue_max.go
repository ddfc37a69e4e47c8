package rules

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// queueMax stops a grant that would take the leaf, or any queue above it, past its max.
// What other requests have reserved counts as used. state/shares.go works out each max.
//
// A request that it has stopped is tried again after every decision. It gets through when work under the queue ends, a reservation
// ends, or the max grows with the cluster or the config.
var queueMax = Limit{
	Code:  events.LimitQueueMax,
	Reads: ReadsLeaf | ReadsGangSize | ReadsReservation,
	Wakes: AnyDecision,
	Append: func(c *Cluster, found []events.Limit, r *state.Request, account state.AccountID) []events.Limit {
		return c.appendMaxes(found, r, account, r.GangSize())
	},
	SurvivesMoreNodes: maxSurvivesMoreNodes,
}

// appendMaxes appends the maxes that lack the headroom for some allocations of a request.
func (c *Cluster) appendMaxes(found []events.Limit, r *state.Request, account state.AccountID, allocations int) []events.Limit {
	needs := c.Shape(r.Shape).Needs
	for id, a := account, c.Account(account); a.Parent != 0; id, a = a.Parent, c.Account(a.Parent) {
		for _, need := range needs {
			limit, used, wanted := c.MaxOf(a, need), a.Used.At(need.Slot), need.Amount*int64(allocations)
			if limit == resource.Unlimited || wanted <= limit-used-a.Reserved.At(need.Slot) || c.onlyInherits(a, need) {
				continue
			}
			if kept := c.reservedFrom(r, id, need.Slot); wanted > limit-used-kept {
				found = append(found, events.Limit{
					Code: events.LimitQueueMax, Queue: c.Queue(a.Queue).Path, Partition: c.Partition(a.Partition).Name,
					Key: need.Name, Used: number(need.Name, used+kept),
					Need: number(need.Name, wanted), Limit: number(need.Name, limit),
				})
				if kept > 0 {
					found[len(found)-1].Reserved = new(number(need.Name, kept))
				}
			}
		}
	}
	return found
}

// MaxOf returns the most that an account may use of a resource, or Unlimited if only the nodes limit it.
func (c *Cluster) MaxOf(a *state.Account, need state.Need) int64 {
	if need.Slot == resource.NoSlot {
		return c.ceilingOf(a, need)
	}
	return c.Entitlement(a).Limit.At(need.Slot)
}

// ceilingOf returns what an account's max would be in an endless cluster.
func (c *Cluster) ceilingOf(a *state.Account, need state.Need) int64 {
	return c.Policy.Ceiling(c.Queue(a.Queue).Policy, c.Partition(a.Partition).Name, need.Name)
}

// onlyInherits reports whether a queue's max is just its parent's. An explanation then names the parent alone.
func (c *Cluster) onlyInherits(a *state.Account, need state.Need) bool {
	return !c.Queue(a.Queue).Policy.SetsMax(c.Partition(a.Partition).Name) && c.MaxOf(a, need) == c.MaxOf(c.Account(a.Parent), need)
}

func maxSurvivesMoreNodes(c *Cluster, r *state.Request, account state.AccountID) bool {
	for id, a := account, c.Account(account); a.Parent != 0; id, a = a.Parent, c.Account(a.Parent) {
		for _, need := range c.Shape(r.Shape).Needs {
			used := a.Used.At(need.Slot) + c.reservedFrom(r, id, need.Slot) // with more nodes, the reservers would be running
			enforced := c.Blocks(need.Slot) || c.Entitlement(a).Ceiling.At(resource.Memory) == 0
			if enforced && need.Amount*int64(r.GangSize()) > c.ceilingOf(a, need)-used {
				return true
			}
		}
	}
	return false
}

// Maxes returns the maxes that stop a request on its own partition.
func (c *Cluster) Maxes(r *state.Request) []events.Limit {
	return c.appendMaxes(nil, r, r.Account, r.GangSize())
}

// ExceededMaxes returns the maxes that a request's queues are past, in a trial that has granted it.
func (c *Cluster) ExceededMaxes(r *state.Request) []events.Limit {
	return c.appendMaxes(nil, r, r.Account, 0)
}

// OnlyMaxes reports whether every limit is a queue's max. A reservation or a preemption can lift no other.
func OnlyMaxes(found []events.Limit) bool {
	return !slices.ContainsFunc(found, func(limit events.Limit) bool { return limit.Code != events.LimitQueueMax })
}

// CountsAgainst reports whether an ask that is charged to an account uses up any of some maxes.
func (c *Cluster) CountsAgainst(maxes []events.Limit, account state.AccountID, ask *resource.Vector) bool {
	return slices.ContainsFunc(maxes, func(limit events.Limit) bool {
		return ask.At(c.Names.Slot(limit.Key)) > 0 && c.IsUnder(account, c.AccountOf(&limit))
	})
}

// AccountOf returns the account that a limit names.
func (c *Cluster) AccountOf(limit *events.Limit) state.AccountID {
	return c.FindAccount(c.FindQueue(limit.Queue), c.FindPartition(limit.Partition))
}
