package state

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// updateRoom works out the largest ask that fits on a node. This and [State.Seats] are the only arithmetic of what fits.
func (s *State) updateRoom(n *Node) {
	n.Room, n.RoomIfEmpty = n.Capacity.Beyond(&n.Used), n.Capacity
	if gpus := n.GPUs(); gpus > 0 {
		n.Room.Set(resource.GPU, min(n.Room.At(resource.GPU), n.Devices.LargestAsk(gpus)))
	}
	if !s.blocksOn(n, resource.CPU) {
		n.Room.Set(resource.CPU, resource.Unlimited)
		n.RoomIfEmpty.Set(resource.CPU, resource.Unlimited)
	}
}

// Blocks reports whether a lack of the resource can keep anything from running.
func (s *State) Blocks(slot resource.Slot) bool {
	return slot != resource.CPU || s.Policy.Calculator != events.CalculatorMemory
}

// blocksOn is like Blocks for one node. One that offers nothing has stopped, and must not be given work that asks only for cpu.
func (s *State) blocksOn(n *Node, slot resource.Slot) bool {
	return s.Blocks(slot) || len(n.Resources) == 0
}

// Usage is what is in use on a node. A copy can be changed, to see what would fit with some work added or gone.
type Usage struct {
	Used    resource.Vector
	Devices resource.Devices
}

// Add counts some allocations of an ask on the given GPUs. With a negative count it takes them out.
func (u *Usage) Add(ask *resource.Vector, gpus []int, count int64) {
	u.Used.Add(ask, count)
	u.Devices = u.Devices.Plus(gpus, ask.At(resource.GPU), count)
}

// Seats counts the allocations of a shape that a node would have room for, with the given usage.
func (s *State) Seats(shape *Shape, n *Node, u *Usage) int {
	seats := NoLimit
	for i := range shape.Needs {
		seats = min(seats, s.SeatsBy(&shape.Needs[i], n, u))
	}
	return seats
}

// SeatsBy is like Seats, for one resource.
func (s *State) SeatsBy(need *Need, n *Node, u *Usage) int {
	if !s.blocksOn(n, need.Slot) {
		return NoLimit
	}
	seats := max(0, n.Capacity.At(need.Slot)-u.Used.At(need.Slot)) / need.Amount
	if need.Slot == resource.GPU {
		seats = min(seats, u.Devices.Seats(n.GPUs(), need.Amount))
	}
	return int(min(seats, NoLimit))
}

// Place adds some allocations of an ask that have no devices yet. Each takes those that a grant would.
func (u *Usage) Place(n *Node, ask *resource.Vector, count int) {
	u.Used.Add(ask, int64(count))
	for gpu := ask.At(resource.GPU); gpu > 0 && count > 0; count-- {
		u.Devices = u.Devices.Plus(u.Devices.Choose(n.GPUs(), gpu), gpu, 1)
	}
}

// Missing returns how much more of each resource a node, with the given usage, needs for one allocation of a shape.
// If only the division of its free GPU among devices is wrong, the least amount is missing.
func (s *State) Missing(shape *Shape, n *Node, u *Usage) (missing resource.Vector) {
	for i := range shape.Needs {
		if need := &shape.Needs[i]; s.SeatsBy(need, n, u) == 0 {
			missing.Set(need.Slot, max(1, u.Used.At(need.Slot)+need.Amount-n.Capacity.At(need.Slot)))
		}
	}
	return missing
}

// MissingFor is like [State.Missing], for the last of some allocations.
func (s *State) MissingFor(shape *Shape, n *Node, u Usage, allocations int) resource.Vector {
	u.Place(n, &shape.Ask, allocations-1)
	return s.Missing(shape, n, &u)
}
