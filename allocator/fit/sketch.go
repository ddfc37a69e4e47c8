package fit

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
)

// sketch is what a node would have in use, with some work added or gone.
type sketch struct {
	used    resource.Vector
	devices resource.Devices
}

func sketchOf(n *state.Node) sketch { return sketch{n.Used, n.Devices} }

func (k *sketch) add(ask *resource.Vector, gpus []int, times int64) {
	k.used, k.devices = k.used.Plus(ask, times), k.devices.Plus(gpus, ask.At(resource.GPU), times)
}

func (k *sketch) remove(s *state.State, a *state.Allocation) { k.add(s.AskOf(a), a.GPUs, -1) }

func (k *sketch) end(s *state.State, e *state.Ending) { k.add(&s.Shape(e.Shape).Ask, e.GPUs, -e.Count) }

// seats counts the allocations of a shape that a sketch of a node has room for.
func (j *Judge) seats(shape *state.Shape, n *state.Node, k *sketch) int {
	seats := state.NoLimit
	for i := range shape.Needs {
		seats = min(seats, j.seatsBy(&shape.Needs[i], n, k))
	}
	return seats
}

// seatsBy is like seats, for one resource.
func (j *Judge) seatsBy(need *state.Need, n *state.Node, k *sketch) int {
	if !j.s.Blocks(need.Slot) {
		return state.NoLimit
	}
	seats := max(0, n.Capacity.At(need.Slot)-k.used.At(need.Slot)) / need.Amount
	if need.Slot == resource.GPU {
		seats = min(seats, k.devices.Seats(n.GPUs(), need.Amount))
	}
	return int(min(seats, state.NoLimit))
}

// spreadTally keeps the members of a gang within its limit constraints, where they are only being counted.
type spreadTally struct {
	rules []state.Rule
	// before, if set, counts what the app already runs.
	before func(attribute, value string) int
	taken  map[[2]string]int
}

// admit counts as many of some members on a node as the limits allow, and returns how many that is.
func (t *spreadTally) admit(n *state.Node, members int) int {
	var keys [][2]string
	for _, rule := range t.rules {
		if rule.Limit == 0 {
			continue
		}
		for _, value := range n.Values(rule.Attribute) {
			key := [2]string{rule.Attribute, value}
			taken := t.taken[key]
			if t.before != nil {
				taken += t.before(rule.Attribute, value)
			}
			keys, members = append(keys, key), max(0, min(members, rule.Limit-taken))
		}
	}
	if t.taken == nil {
		t.taken = map[[2]string]int{}
	}
	for _, key := range keys {
		t.taken[key] += members
	}
	return members
}
