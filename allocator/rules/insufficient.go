package rules

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// insufficient fails a node once for each resource of which it has too little free. state/room.go works out what is free.
//
// A request that it has stopped is woken when work ends on a node, or a node joins or grows.
var insufficient = Check{
	Code:    events.CheckInsufficient,
	Kind:    Room,
	Wakes:   NodeDescribed | NodeFreed,
	Fails:   func(p *Probe, n *state.Node) Failures { return p.Lacking(&n.Room) },
	Explain: explainShortage,
}

func explainShortage(p *Probe, n *state.Node, index int) events.Reason {
	need := p.Shape.Needs[index]
	reason := events.Reason{Key: need.Name}
	if n != nil {
		reason.Need, reason.Have = new(number(need.Name, need.Amount)), new(number(need.Name, n.Room.At(need.Slot)))
		if total := n.RoomIfEmpty.At(need.Slot); total < need.Amount {
			reason.Total = new(number(need.Name, total))
		}
	}
	return reason
}

func number(name string, amount int64) events.Number { return events.Quantity(amount).Number(name) }

// Lacking returns a bit for each of the request's needs that does not fit in some room.
func (p *Probe) Lacking(room *resource.Vector) (lacking Failures) {
	needs := p.Shape.Needs
	for i := range needs {
		lacking |= FailsIf(needs[i].Amount > room.At(needs[i].Slot)) << i
	}
	return lacking
}

// TooSmall reports whether a node would lack some resource even if it were empty.
func (p *Probe) TooSmall(n *state.Node) bool { return p.Lacking(&n.RoomIfEmpty) != 0 }

// Shortfall measures how far a node is from having room for some allocations.
// It is the sum, over the resources, of the missing fraction of what they need, in fixed point.
func (p *Probe) Shortfall(n *state.Node, allocations int) (sum int64) {
	for i := range p.Shape.Needs {
		wanted := p.Shape.Needs[i].Amount * int64(allocations)
		if lacking := wanted - n.Room.At(p.Shape.Needs[i].Slot); lacking > 0 {
			sum += resource.Ratio{Num: lacking, Den: wanted}.Floor(1 << 56)
		}
	}
	return sum
}

// Overfills reports whether a usage is more than a node has, of a resource that the request needs.
func (p *Probe) Overfills(n *state.Node, u *state.Usage) bool {
	for _, need := range p.Shape.Needs {
		if p.Cluster.Blocks(need.Slot) && u.Used.At(need.Slot) > n.Capacity.At(need.Slot) {
			return true
		}
	}
	return p.Shape.Ask.At(resource.GPU) > 0 && u.Devices.Overfull()
}
