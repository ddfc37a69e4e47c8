package rules

import "github.com/allot/allot/allocator/state"

// A request never fits if it could not start on the nodes that are up, even if they were empty: on each partition it is over a max, or the eligible nodes are
// proved too small for all of its gang. It stays queued and blocks nothing, until the config, a node or its own key changes.

// WithinMaxes reports whether a request would be within an account's max, and every max above it, if nothing else ran
// and every node were in service.
func (c *Cluster) WithinMaxes(r *state.Request, account state.AccountID) bool {
	for id := account; id != 0; id = c.Account(id).Parent {
		for _, need := range c.Shape(r.Shape).Needs {
			if need.Amount > c.maxInFull(c.Account(id), need)/int64(r.GangSize()) {
				return false
			}
		}
	}
	return true
}

// SeatsOnEmptyNode counts the members of the request's gang that an eligible node could take if it were empty.
func (p *Probe) SeatsOnEmptyNode(n *state.Node) int {
	return min(p.Request.GangSize(), p.Shape.MostOnANode(), p.Cluster.Seats(p.Shape, n, &state.Usage{}))
}
