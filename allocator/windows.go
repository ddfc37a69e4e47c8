package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// nextServiceChange returns when time alone next changes a node's description, or 0.
func nextServiceChange(d *events.NodeDescription) (next events.Time) {
	if d == nil {
		return 0
	}
	if d.SetAside != nil {
		next = d.SetAside.Until
	}
	for _, w := range d.Windows {
		if w.Begun {
			next = state.Earliest(next, w.Until)
		} else {
			next = state.Earliest(next, w.From)
		}
	}
	return state.Earliest(next, d.MaintenanceUntil)
}

// changeService begins and ends the windows that are due, and takes back the nodes that were set aside. It goes by the nodes' names.
func (a *Allocator) changeService() {
	var due []*state.Node
	for id := range a.timers.due(serviceChanges, a.s.Now) {
		a.timers.set(serviceChanges, id, deadline{})
		due = append(due, a.s.Node(state.NodeID(id)))
	}
	slices.SortFunc(due, byName)
	for _, n := range due {
		a.redescribe(n, describedAt(*n.NodeDescription, a.s.Now), "")
		a.drain(n)
	}
}

// describedAt returns a description after the changes that are due by some time.
func describedAt(d events.NodeDescription, now events.Time) events.NodeDescription {
	isOver := func(until events.Time) bool { return until != 0 && until <= now }
	if d.SetAside != nil && isOver(d.SetAside.Until) {
		d.SetAside = nil
	}
	if isOver(d.MaintenanceUntil) {
		d.Maintenance, d.MaintenanceReason, d.MaintenanceUntil = events.ModeNone, "", 0
	}
	windows := d.Windows
	d.Windows = nil
	for _, w := range windows {
		w.Begun = w.From <= now
		switch {
		case isOver(w.Until):
		case w.Begun && w.GPUs == nil:
			beginWindow(&d, w)
		default:
			d.Windows = append(d.Windows, w)
		}
	}
	return d
}

// beginWindow puts a whole node in maintenance. If it is already, the longer period and the stronger mode hold.
func beginWindow(d *events.NodeDescription, w events.Window) {
	if d.Maintenance == events.ModeNone || d.MaintenanceUntil != 0 && cmp.Or(w.Until, state.Never) > d.MaintenanceUntil {
		d.MaintenanceReason, d.MaintenanceUntil = w.Reason, w.Until
	}
	if d.Maintenance != events.ModeDrain {
		d.Maintenance = w.Mode
	}
}
