package rules

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Whether a request never fits is judged on the nodes that are up. These are the same tests for nodes that are down, so
// that an explanation can name those that it waits for. They go by the names of resources, since only live nodes keep slots.

// SeatsIfBack is [Probe.SeatsOnEmptyNode] for a node that is down. It is 0 if the node's attributes rule it out.
func (p *Probe) SeatsIfBack(down *state.DownNode) int {
	n, seats := down.AsUp, int64(min(p.Request.GangSize(), p.Shape.MostOnANode()))
	if len(n.Resources) == 0 || dedicated.Fails(p, n) != 0 || constraint.Fails(p, n) != 0 {
		return 0
	}
	for _, need := range p.Shape.Needs {
		switch has := int64(n.Resources[need.Name]); {
		case need.Slot == resource.GPU:
			seats = min(seats, new(resource.Devices).Seats(int(has/resource.WholeDevice), need.Amount))
		case p.Cluster.Blocks(need.Slot):
			seats = min(seats, has/need.Amount)
		}
	}
	return int(seats)
}

// OverMaxIfBack returns the resources for which a request would still be over its leaf's max, on an account's partition,
// if some nodes that are down came back. No queue above the leaf has a lower max.
func (c *Cluster) OverMaxIfBack(r *state.Request, account state.AccountID, back []*state.DownNode) (over []string) {
	leaf, partition := c.Leaf(r).Policy, c.Partition(c.Account(account).Partition)
	for _, need := range c.Shape(r.Shape).Needs {
		if !c.Blocks(need.Slot) && c.Policy.Ceiling(leaf, partition.Name, events.Memory) > 0 {
			continue
		}
		total := partition.Installed.At(need.Slot)
		for _, down := range back {
			total = resource.Sum(total, int64(down.AsUp.Resources[need.Name]))
		}
		limit := c.Policy.MaxAt(leaf, partition.Name, need.Name, total)
		if limit == total { // a max of the whole partition leaves the limit to the nodes
			limit = c.Policy.Ceiling(leaf, partition.Name, need.Name)
		}
		if need.Amount > limit/int64(r.GangSize()) {
			over = append(over, need.Name)
		}
	}
	return over
}
