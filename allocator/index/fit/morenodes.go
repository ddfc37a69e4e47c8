package fit

import (
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// SeatsWithMoreNodes implements [rules.Index].
func (x *Index) SeatsWithMoreNodes(r *state.Request, partition state.PartitionID) int {
	if len(x.s.Shape(r.Shape).Requirements) == 0 {
		return state.NoLimit
	}
	p := x.Cluster.Probe(r)
	key := cacheKey{Key: p.Key(rules.EligibilityChecks|rules.BlockingChecks, 0), partition: x.s.Partition(partition).Serial, version: x.s.Version}
	seats, asked := x.seatsWithMoreNodes[key]
	if !asked {
		seats = p.SeatsWithMoreNodes(partition)
		store(x, &x.seatsWithMoreNodes, key, seats)
	}
	return seats
}
