package naive

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/allot/allot/events"
)

func (n *node) isUnhealthy() bool { return n.Unhealthy != nil && len(n.Unhealthy.GPUs) == 0 }

func (n *node) isOutOfService() bool {
	return n.Maintenance != events.ModeNone || n.isUnhealthy() || n.SetAside != nil
}

func (n *node) unhealthyGPUs() []int { return cmp.Or(n.Unhealthy, &events.Unhealthy{}).GPUs }

// gpusIn returns the devices that are in maintenance of some modes.
func (n *node) gpusIn(modes ...events.Mode) (gpus []int) {
	for _, w := range n.Windows {
		if w.Begun && slices.Contains(modes, w.Mode) {
			gpus = append(gpus, w.GPUs...)
		}
	}
	return gpus
}

func (n *node) gpusInMaintenance() []int { return n.gpusIn(events.ModeCordon, events.ModeDrain) }

// closedGPUs returns those of its devices that are out of service.
func (n *node) closedGPUs() []int {
	return filter(unique(append(n.gpusInMaintenance(), n.unhealthyGPUs()...)), func(device int) bool { return device < n.devices() })
}

func (n *node) devices() int { return int(n.Resources[events.GPU] / events.Unit) }

func serviceChecks(r *request) []check {
	needsClosed := func(n *node) bool {
		ask, all := r.Resources[events.GPU], n.Resources[events.GPU]
		return ask <= all && ask > all-amount(len(n.closedGPUs()))*events.Unit
	}
	return []check{
		{events.CheckMaintenance, "", func(n *node) bool {
			return n.Maintenance != events.ModeNone || len(n.gpusInMaintenance()) > 0 && needsClosed(n)
		}},
		{events.CheckUnhealthy, "", func(n *node) bool { return n.isUnhealthy() || len(n.unhealthyGPUs()) > 0 && needsClosed(n) }},
		{events.CheckSetAside, "", func(n *node) bool { return n.SetAside != nil }},
	}
}

// goneBy returns when a request is taken to have left, for a window or a booking.
func (a *Allocator) goneBy(r *request) events.Time {
	start := a.now
	if c := a.clearingOf(r); c != nil {
		start = c.since
	}
	if r.Estimate == 0 && r.MaxRun != 0 {
		return start + a.longestRun(r)
	}
	return start + a.expectedRun(r)
}

func (a *Allocator) meetsWindow(r *request, n *node) bool {
	return slices.ContainsFunc(n.Windows, func(w events.Window) bool {
		return !w.Begun && (len(w.GPUs) == 0 || w.Mode == events.ModeDrain && r.Resources[events.GPU] > 0) && w.From < a.goneBy(r)
	})
}

// announce follows a change in a node's description.
func (a *Allocator) announce(n *node, by string) {
	a.emit(&events.NodeChanged{NodeDescription: n.NodeDescription, By: by})
	a.checkClaimsOn(n)
}

func (a *Allocator) maintain(m *events.Maintenance) *events.Rejected {
	n := a.findNode(m.Node)
	if n == nil {
		return reject(events.CodeNotFound, "")
	}
	before := n.NodeDescription
	switch m.Mode {
	case events.ModeRemove:
		return a.remove(n)
	case events.ModeNone:
		n.endMaintenance(m)
	default:
		w := events.Window{Mode: m.Mode, Reason: m.Reason, GPUs: distinct(m.GPUs), From: max(m.From, a.now), Until: m.Until, Begun: m.From <= a.now}
		if code := a.refusalOfWindow(n, w); code != "" {
			return reject(code, "")
		}
		n.addWindow(w)
	}
	if reflect.DeepEqual(before, n.NodeDescription) {
		a.emit(&events.Duplicate{User: a.sender})
	} else {
		a.announce(n, a.sender)
	}
	a.drain(n)
	return nil
}

func (a *Allocator) remove(n *node) *events.Rejected {
	if len(n.running) > 0 {
		return reject(events.CodeConflict, "")
	}
	a.unreserve(a.claimsOn(n)...)
	n.Maintenance, a.nodes = events.ModeRemove, without(a.nodes, n)
	a.emit(&events.NodeLost{NodeDescription: n.NodeDescription, By: a.sender})
	return nil
}

func (n *node) setMode(mode events.Mode, reason string, until events.Time) {
	n.Maintenance, n.MaintenanceReason, n.MaintenanceUntil = mode, reason, until
}

func (n *node) endMaintenance(m *events.Maintenance) {
	ahead := filter(n.Windows, func(w events.Window) bool { return !w.Begun })
	switch {
	case len(m.GPUs) > 0:
		n.reopen(m.GPUs, func(w events.Window) bool { return m.From == 0 || m.From == w.From })
	case m.From != 0:
		n.Windows = filter(n.Windows, func(w events.Window) bool { return w.Begun || w.From != m.From })
	case n.Maintenance == events.ModeNone && n.SetAside == nil && n.Unhealthy == nil && len(ahead) == len(n.Windows):
		n.Windows = nil
	default:
		n.setMode(events.ModeNone, "", 0)
		n.SetAside, n.Windows = nil, ahead
	}
}

// reopen takes some devices out of the chosen windows.
func (n *node) reopen(gpus []int, isChosen func(events.Window) bool) {
	windows := n.Windows
	n.Windows = nil
	for _, w := range windows {
		wholeNode := len(w.GPUs) == 0
		w.GPUs = filter(w.GPUs, func(device int) bool { return !isChosen(w) || !slices.Contains(gpus, device) })
		if wholeNode || len(w.GPUs) > 0 {
			n.Windows = append(n.Windows, w)
		}
	}
}

func (n *node) hasWindow(w events.Window) bool {
	return slices.ContainsFunc(n.Windows, func(other events.Window) bool {
		other.From = cmp.Or(w.From*events.Time(one(w.Begun)), other.From)
		return reflect.DeepEqual(other, w)
	})
}

func (a *Allocator) refusalOfWindow(n *node, w events.Window) events.Code {
	clashes := func(other events.Window) bool {
		return len(other.GPUs) == 0 && w.From < cmp.Or(other.Until, never) && other.From < cmp.Or(w.Until, never)
	}
	switch {
	case a.isOver(w.Until):
		return events.CodeInvalid
	case slices.ContainsFunc(w.GPUs, func(device int) bool { return device >= n.devices() }):
		return events.CodeNotFound
	case !w.Begun && len(w.GPUs) == 0 && !n.hasWindow(w) && slices.ContainsFunc(n.Windows, clashes):
		return events.CodeConflict
	}
	return ""
}

// addWindow replaces what is in force, if the window begins now.
func (n *node) addWindow(w events.Window) {
	if w.Begun && len(w.GPUs) == 0 {
		n.setMode(w.Mode, cmp.Or(w.Reason, n.MaintenanceReason), w.Until)
	} else if !n.hasWindow(w) {
		n.reopen(w.GPUs, func(other events.Window) bool { return w.Begun && other.Begun })
		n.Windows = sorted(append(n.Windows, w), func(x, y events.Window) int { return cmp.Compare(x.From, y.From) })
	}
}

func (a *Allocator) drain(n *node) {
	for _, x := range n.running {
		if n.Maintenance == events.ModeDrain || overlap(x.gpus, n.gpusIn(events.ModeDrain)) {
			a.warn(x, events.StopDrain, "")
		}
	}
}

// isOver takes an end of 0 to be never.
func (a *Allocator) isOver(until events.Time) bool { return until != 0 && until <= a.now }

// changeService ends and begins all that is due on each node.
func (a *Allocator) changeService() {
	for _, n := range a.nodes {
		before := n.NodeDescription
		if n.SetAside != nil && a.isOver(n.SetAside.Until) {
			n.SetAside = nil
		}
		if a.isOver(n.MaintenanceUntil) {
			n.setMode(events.ModeNone, "", 0)
		}
		a.changeWindows(n)
		if n.SetAside != before.SetAside || n.Maintenance != before.Maintenance || n.MaintenanceUntil != before.MaintenanceUntil ||
			!reflect.DeepEqual(n.Windows, before.Windows) {
			a.announce(n, "")
			a.drain(n)
		}
	}
}

func (a *Allocator) changeWindows(n *node) {
	windows := filter(n.Windows, func(w events.Window) bool { return !a.isOver(w.Until) })
	n.Windows = nil
	for _, w := range windows {
		w.Begun = w.From <= a.now
		if w.Begun && len(w.GPUs) == 0 {
			n.enterWindow(w)
		} else {
			n.Windows = append(n.Windows, w)
		}
	}
}

// enterWindow keeps the later end, and a drain over a cordon.
func (n *node) enterWindow(w events.Window) {
	if n.Maintenance == events.ModeDrain {
		w.Mode = events.ModeDrain
	}
	if n.Maintenance != events.ModeNone && cmp.Or(n.MaintenanceUntil, never) >= cmp.Or(w.Until, never) {
		w.Reason, w.Until = n.MaintenanceReason, n.MaintenanceUntil
	}
	n.setMode(w.Mode, w.Reason, w.Until)
}
