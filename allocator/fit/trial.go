package fit

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
)

// Trial supposes decisions, so that the checks that place work can also say
// what would fit after them. It must be rewound to 0 before any is applied, or anything is explained.
type Trial struct {
	j     *Judge
	steps []supposition
}

type supposition struct {
	node state.NodeID
	undo func()
}

// Trial begins a trial.
func (j *Judge) Trial() *Trial { return &Trial{j: j} }

func (t *Trial) note(node state.NodeID, undo func()) {
	t.steps = append(t.steps, supposition{node, undo})
	t.j.nodes.touch(node)
}

// Grant supposes that a request has been granted room on a node that has it.
func (t *Trial) Grant(p *Probe, node state.NodeID) {
	t.note(node, t.j.s.SupposeGranted(t.j.s.FindRequest(p.request.ID), node, p.Devices(node)))
}

// SetGone supposes that an allocation has ended or, with gone false, that it has not after all.
func (t *Trial) SetGone(id state.AllocationID, gone bool) {
	t.note(t.j.s.Allocation(id).Node, t.j.s.SupposeGone(id, gone))
}

// SetReservation supposes that a request has another reservation, or none.
func (t *Trial) SetReservation(id state.RequestID, v *state.Reservation) {
	t.note(0, t.j.s.SupposeReserved(id, v))
}

// Len counts what has been supposed.
func (t *Trial) Len() int { return len(t.steps) }

// Rewind undoes all but the first n suppositions.
func (t *Trial) Rewind(n int) {
	for i := len(t.steps) - 1; i >= n; i-- {
		t.steps[i].undo()
		t.j.nodes.touch(t.steps[i].node)
	}
	t.steps = t.steps[:n]
}

// Find appends the node that a request would be placed on or, for a gang, that
// of each member. It appends nothing unless all fit.
func (p *Probe) Find(nodes []state.NodeID, partition state.PartitionID) []state.NodeID {
	if p.request.Unit() == 1 {
		if best := p.Best(partition); best != 0 {
			return append(nodes, best)
		}
		return nodes
	}
	if p.mightSeatAll(partition) {
		if seated := p.seatMembers(nodes, partition); len(seated)-len(nodes) == p.request.Unit() {
			return seated
		}
	}
	return nodes
}

// mightSeatAll is a count that spares most gangs that do not fit the cost of a trial.
func (p *Probe) mightSeatAll(partition state.PartitionID) bool {
	p.j.nodes.refresh(p.j.s)
	x, left := &p.j.nodes, p.request.Unit()
	wanted := func(sum *nodeSummary) bool { return p.shape.Bound.Within(&sum.room) && sum.tags.Meet(p.shape.Tags) }
	for id := x.trees.First(*x.roots.At(partition), wanted); id != 0 && left > 0; id = x.trees.Next(id, wanted) {
		n := p.j.s.Node(id)
		if p.checkAllButRoom(n).none() {
			left -= p.j.seats(p.shape, n, new(sketchOf(n)))
		}
	}
	return left <= 0
}

// seatMembers places a gang's members one by one, for as long as they fit, and appends their nodes.
func (p *Probe) seatMembers(nodes []state.NodeID, partition state.PartitionID) []state.NodeID {
	trial := p.j.Trial()
	defer trial.Rewind(0)
	for range p.request.Unit() {
		best := p.Best(partition)
		if best == 0 {
			break
		}
		nodes = append(nodes, best)
		trial.Grant(p, best)
	}
	return nodes
}

// BestUnreserved is like Best on the request's own partition, among the nodes that nobody has reserved.
func (p *Probe) BestUnreserved() state.NodeID {
	p.unreserved = true
	defer func() { p.unreserved = false }()
	return p.Best(p.home)
}

// HasRoom reports whether a node has enough of every resource.
func (p *Probe) HasRoom(n *state.Node) bool { return p.lacking(&n.Room) == 0 }

// Lacks reports whether a node is short of any resource of which freed has some.
func (p *Probe) Lacks(n *state.Node, freed *resource.Vector) bool {
	for _, need := range p.shape.Needs {
		if need.Amount > n.Room.At(need.Slot) && freed.At(need.Slot) > 0 {
			return true
		}
	}
	return false
}

// Overdrawn reports whether a trial has put more on a node than it has, of what the request needs.
func (p *Probe) Overdrawn(n *state.Node) bool {
	for _, need := range p.shape.Needs {
		if p.j.s.Blocks(need.Slot) && n.Used.At(need.Slot) > n.Capacity.At(need.Slot) {
			return true
		}
	}
	for device := range n.Devices {
		if n.Devices.Free(device) < 0 {
			return true
		}
	}
	return false
}
