package allocator

import (
	"slices"

	"github.com/allot/allot/events"
)

// Room returns the most that one more allocation could get on a node, and the node's GPUs that are out of service.
// Unlike [events.NodeView.Free], it counts GPUs by device, and is empty for a node that takes no new work.
// It does not consider who asks, and so ignores claims, bookings and dedication.
func (a *Allocator) Room(node string) (room events.Resources, closedGPUs []int) {
	n := a.s.Node(a.s.FindNode(node))
	if !n.Live {
		return events.Resources{}, nil
	}
	closedGPUs = slices.Concat(n.GPUsInMaintenance(), n.UnhealthyGPUs())
	if n.OutOfService {
		return events.Resources{}, closedGPUs
	}
	room = a.s.Names.Resources(new(n.Capacity.Beyond(&n.Used)), &n.Capacity)
	if gpus := n.GPUs(); gpus > 0 {
		room[events.GPU] = min(room[events.GPU], events.Quantity(n.Devices.LargestAsk(gpus)))
	}
	return room, closedGPUs
}
