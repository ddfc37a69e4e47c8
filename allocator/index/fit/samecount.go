package fit

import (
	"slices"

	"github.com/allot/allot/allocator/state"
)

// sameCount sums a gang's seats under each value of its "same" attributes.
type sameCount struct {
	seats  map[sameValue]int
	byNode map[state.NodeID]countedNode
}

type sameValue struct {
	attribute int // an index of [state.Spec.Same]
	value     string
}

type countedNode struct {
	values []sameValue
	seats  int
}

func (c *sameCount) add(attributes []string, n *state.Node, seats int) {
	if len(attributes) == 0 {
		return
	}
	counted := countedNode{seats: seats}
	for i, attribute := range attributes {
		for _, value := range n.Values(attribute) {
			key := sameValue{i, value}
			counted.values = append(counted.values, key)
			put(&c.seats, key, c.seats[key]+seats)
		}
	}
	put(&c.byNode, n.ID, counted)
}

func (c *sameCount) remove(id state.NodeID) {
	counted := c.byNode[id]
	delete(c.byNode, id)
	for _, key := range counted.values {
		c.seats[key] -= counted.seats
		if c.seats[key] == 0 {
			delete(c.seats, key)
		}
	}
}

// most is an upper bound on the seats in any one domain.
func (c *sameCount) most(s *state.State, attributes int) int {
	if attributes == 0 {
		return state.NoLimit
	}
	s.Effort += int64(len(c.seats)) / 8
	roomiest := make([]int, attributes)
	for key, seats := range c.seats {
		roomiest[key.attribute] = max(roomiest[key.attribute], seats)
	}
	return slices.Min(roomiest)
}
