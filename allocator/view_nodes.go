package allocator

import (
	"iter"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Nodes yields the nodes whose names come after the given one, lost ones too.
func (a *Allocator) Nodes(after string) iter.Seq[events.NodeView] {
	return func(yield func(events.NodeView) bool) {
		for id := range a.s.NodesFrom(after) {
			if n := a.s.Node(id); n.Node != after && !yield(a.nodeView(n)) {
				return
			}
		}
	}
}

// Inventory returns the names of what the nodes have, or had before they went down. Its lists must not be changed.
func (a *Allocator) Inventory() events.Inventory { return *a.fit.Inventory() }

// Node returns a node and its allocations, the oldest first.
func (a *Allocator) Node(name string) (events.NodeView, []events.AllocationView, bool) {
	n := a.s.Node(a.s.FindNode(name))
	if n.NodeDescription == nil {
		return events.NodeView{}, nil, false
	}
	return a.nodeView(n), a.allocationViews(a.s.OnNode(n)), true
}

func (a *Allocator) nodeView(n *state.Node) events.NodeView {
	view := events.NodeView{
		NodeDescription: *n.NodeDescription, Lost: !n.Live, Running: int(n.Allocations.Len),
		Used:          a.s.Names.Resources(&n.Used, &n.Capacity),
		Free:          a.s.Names.Resources(new(n.Capacity.Beyond(&n.Used)), &n.Capacity),
		Overcommitted: a.s.Names.Resources(new(n.Used.Beyond(&n.Capacity)), &resource.Vector{}),
	}
	if n.Down != nil {
		view.DownSince, view.Withdrawn = n.Down.Since, n.Down.Withdrawn
	}
	if len(n.Claims) > 0 {
		view.ReservedFor = a.s.Request(a.s.Claim(n.Claims[0].Claim).Owner).ID
	}
	for _, b := range a.s.BookingsOn(n.Node) {
		shown := b.BookingView
		shown.Nodes = []string{}
		view.Bookings = append(view.Bookings, shown)
	}
	for device := range n.GPUs() {
		used := events.Quantity(n.Devices.Used(device))
		view.Devices = append(view.Devices, used.Number(events.GPU))
	}
	return view
}

func (a *Allocator) allocationViews(ids iter.Seq[state.AllocationID]) []events.AllocationView {
	views := []events.AllocationView{}
	for id := range ids {
		allocation := a.s.Allocation(id)
		r, n := a.s.Request(allocation.Request), a.s.Node(allocation.Node)
		view := events.AllocationView{Started: allocation.Started, Stopping: allocation.Stopping, Deadline: allocation.Deadline, AtMostOnce: !r.Requeue}
		view.Allocated = events.Allocated{
			Grant: a.s.Grant(r, allocation.K, n), GPUs: allocation.GPUs, Payload: r.Payload, Borrowed: a.s.Borrowed(r, n),
		}
		if !a.Outdated() {
			view.Index, view.Attempt = new(allocation.Index), allocation.Task().Attempts
			view.Grace = a.s.GraceOf(r)
		}
		if r.Gang {
			view.Rank, view.Leader = new(allocation.Rank), r.Leader
			view.GangSize, view.LeaderAddress = int(r.Count), a.addressOf(r.Leader)
			view.GangN = allocation.Born - uint64(allocation.Rank)
		}
		views = append(views, view)
	}
	return views
}

func (a *Allocator) addressOf(node string) string {
	n := a.s.Node(a.s.FindNode(node))
	if n.NodeDescription == nil || len(n.Attributes[events.AddressAttribute]) == 0 {
		return ""
	}
	return n.Attributes[events.AddressAttribute][0]
}
