package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// closures returns the first few reasons why nodes that could hold a waiting request, or some of their GPUs, are closed to it.
func (a *Allocator) closures(r *state.Request) (closed []events.Closure) {
	probe := a.fit.Probe(r)
	for id := range a.s.NodesFrom("") {
		n := a.s.Node(id)
		if !probe.FitsIfEmpty(n) {
			continue
		}
		for _, c := range closuresOf(probe, n) {
			closed = addClosure(closed, c, n.Node)
		}
	}
	return closed
}

// closuresOf lists all that closes a node, or some of its GPUs, to a request.
func closuresOf(p *fit.Probe, n *state.Node) []events.Closure {
	return append(outages(n, p.Shape.Ask.At(resource.GPU) > 0), closedTo(p, n)...)
}

// outages lists what has taken a node out of service and, if they matter, its GPUs.
func outages(n *state.Node, gpusMatter bool) (closed []events.Closure) {
	if n.Maintenance != events.ModeNone {
		closed = append(closed, events.Closure{Code: events.CheckMaintenance, Reason: n.MaintenanceReason, Until: n.MaintenanceUntil})
	}
	for _, w := range n.Windows {
		if w.Begun && gpusMatter {
			closed = append(closed, events.Closure{Code: events.CheckMaintenance, GPUs: w.GPUs, Reason: w.Reason, Until: w.Until})
		}
	}
	if n.IsUnhealthy() || n.Unhealthy != nil && gpusMatter {
		closed = append(closed, events.Closure{Code: events.CheckUnhealthy, GPUs: n.Unhealthy.GPUs, Reason: n.Unhealthy.Reason})
	}
	if n.SetAside != nil {
		closed = append(closed, events.Closure{Code: events.CheckSetAside, Reason: n.SetAside.Reason, Until: n.SetAside.Until})
	}
	return closed
}

var failedHere = rules.ChecksNamed(events.CheckFailedHere)

// closedTo lists what closes a node to one request, and perhaps not to others.
func closedTo(p *fit.Probe, n *state.Node) (closed []events.Closure) {
	if w := p.WindowInTheWay(n); w != nil {
		closed = append(closed, events.Closure{Code: events.CheckWindow, GPUs: w.GPUs, Reason: w.Reason, From: w.From, Until: w.Until})
	}
	if b := p.BookingInTheWay(n); b != nil {
		c := events.Closure{Code: events.CheckBooked, Booking: b.ID, Until: b.Until}
		if !b.Begun {
			c.From = b.From
		}
		closed = append(closed, c)
	}
	if !p.Passes(failedHere, n) {
		c, m := events.Closure{Code: events.CheckFailedHere}, p.Request.MishapOn(n.Node)
		if m.Until > p.Cluster.Now {
			c.Until = m.Until
		}
		if nodes, until := p.Cluster.FailedOn(p.Request); slices.Contains(nodes, n.Node) {
			c.Until = max(c.Until, until)
		}
		if m.FailedStart != nil {
			c.Reason = m.FailedStart.Message
		}
		closed = append(closed, c)
	}
	return closed
}

// addClosure counts a node under a closure, unless that is new and the list is full.
func addClosure(closed []events.Closure, c events.Closure, node string) []events.Closure {
	at := slices.IndexFunc(closed, func(other events.Closure) bool {
		return other.Code == c.Code && other.Reason == c.Reason && other.Booking == c.Booking &&
			other.From == c.From && other.Until == c.Until && slices.Equal(other.GPUs, c.GPUs)
	})
	if at < 0 && len(closed) == mostListed {
		return closed
	}
	if at < 0 {
		at, closed = len(closed), append(closed, c)
	}
	closed[at].NodeCount++
	if len(closed[at].Nodes) < mostListed {
		closed[at].Nodes = append(closed[at].Nodes, node)
	}
	return closed
}
