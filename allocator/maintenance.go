package allocator

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostWindows bounds a node's description.
const mostWindows = 64

func (a *Allocator) maintain(m *events.Maintenance) *events.Error {
	n := a.s.Node(a.s.FindNode(m.Node))
	if n.NodeDescription == nil {
		return refusal(events.CodeNotFound, "", "node: there is no node %s", m.Node)
	}
	if err := a.checkUnit("from", m.From); err != nil {
		return err
	}
	described := *n.NodeDescription
	switch m.Mode {
	case events.ModeRemove:
		return a.remove(n)
	case events.ModeNone:
		a.endMaintenance(&described, m)
	default:
		if err := a.addMaintenance(&described, m); err != nil {
			return err
		}
	}
	if reflect.DeepEqual(&described, n.NodeDescription) {
		a.unchanged("", "")
	} else {
		a.redescribe(n, described, a.step.sender)
	}
	a.drain(n)
	return nil
}

func (a *Allocator) remove(n *state.Node) *events.Error {
	if n.Allocations.Len > 0 {
		return refusal(events.CodeConflict, "", "node: %s is not empty; drain it, and remove it when its allocations (%d) have ended",
			n.Node, n.Allocations.Len)
	}
	described := *n.NodeDescription
	described.Maintenance = events.ModeRemove
	a.dropClaimsOn(n)
	a.emit(&events.NodeLost{NodeDescription: described, By: a.step.sender})
	return nil
}

// endMaintenance handles the mode none. It spares the windows ahead while there is anything else to end,
// so that putting a node back after a reboot does not cancel next week's window.
func (a *Allocator) endMaintenance(d *events.NodeDescription, m *events.Maintenance) {
	isBegun := func(w events.Window) bool { return w.Begun }
	switch {
	case len(m.GPUs) > 0:
		d.Windows = withoutGPUs(d.Windows, m.GPUs, func(w events.Window) bool { return m.From == 0 || w.From == m.From })
	case m.From != 0:
		d.Windows = without(d.Windows, func(w events.Window) bool { return !w.Begun && w.From == m.From })
	case d.Maintenance != events.ModeNone || d.SetAside != nil || d.Unhealthy != nil || slices.ContainsFunc(d.Windows, isBegun):
		d.Maintenance, d.MaintenanceReason, d.MaintenanceUntil = events.ModeNone, "", 0
		d.SetAside, d.Windows = nil, without(d.Windows, isBegun)
	case !a.step.resuming:
		d.Windows = nil
	}
}

// without returns a copy of some windows, which is nil if none is left.
func without(windows []events.Window, isGone func(events.Window) bool) (left []events.Window) {
	for _, w := range windows {
		if !isGone(w) {
			left = append(left, w)
		}
	}
	return left
}

// withoutGPUs takes some devices out of the chosen windows, and drops a window that had no others.
func withoutGPUs(windows []events.Window, gpus []int, isChosen func(events.Window) bool) (left []events.Window) {
	for _, w := range windows {
		if w.GPUs != nil && isChosen(w) {
			w.GPUs = slices.DeleteFunc(slices.Clone(w.GPUs), func(device int) bool { return slices.Contains(gpus, device) })
		}
		if w.GPUs == nil || len(w.GPUs) > 0 {
			left = append(left, w)
		}
	}
	return left
}

// addMaintenance handles a cordon or a drain. One that begins now replaces what is in force for the same node or devices.
func (a *Allocator) addMaintenance(d *events.NodeDescription, m *events.Maintenance) *events.Error {
	w := events.Window{Mode: m.Mode, Reason: m.Reason, GPUs: sortedSet(m.GPUs), From: max(m.From, a.s.Now), Until: m.Until}
	w.Begun = w.From == a.s.Now
	if err := a.checkWindow(d, w); err != nil {
		return err
	}
	switch {
	case w.Begun && w.GPUs == nil:
		d.Maintenance, d.MaintenanceReason, d.MaintenanceUntil = w.Mode, cmp.Or(w.Reason, d.MaintenanceReason), w.Until
		return nil
	case slices.ContainsFunc(d.Windows, func(other events.Window) bool { return isSameWindow(other, w) }):
		return nil
	case w.Begun:
		d.Windows = withoutGPUs(d.Windows, w.GPUs, func(other events.Window) bool { return other.Begun })
	}
	if len(d.Windows) >= mostWindows {
		return refusal(events.CodeTooLarge, "", "node: %s has %d windows, which is the limit", d.Node, mostWindows)
	}
	d.Windows = slices.Concat(d.Windows, []events.Window{w})
	slices.SortStableFunc(d.Windows, func(x, y events.Window) int { return cmp.Compare(x.From, y.From) })
	return nil
}

func sortedSet[T cmp.Ordered](list []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(list)))
}

// isSameWindow ignores when two windows began, if both have.
func isSameWindow(x, y events.Window) bool {
	if x.Begun && y.Begun {
		x.From = y.From
	}
	return reflect.DeepEqual(x, y)
}

func (a *Allocator) checkWindow(d *events.NodeDescription, w events.Window) *events.Error {
	if w.Until != 0 && w.Until <= a.s.Now {
		return hasPassed(w.Until, a.s.Now)
	}
	if devices := int(d.Resources[events.GPU] / events.Unit); w.GPUs != nil && slices.Max(w.GPUs) >= devices {
		return refusal(events.CodeNotFound, "", "gpus: %s has no device %d; it has %d, counted from 0", d.Node, slices.Max(w.GPUs), devices)
	}
	for _, other := range d.Windows {
		if !w.Begun && w.GPUs == nil && other.GPUs == nil && overlap(w.From, w.Until, other.From, other.Until) && !isSameWindow(other, w) {
			return refusal(events.CodeConflict, "", "from: the window overlaps that of %s from %s; cancel that one first", d.Node, other.From.Text())
		}
	}
	return nil
}

func hasPassed(until, now events.Time) *events.Error {
	return refusal(events.CodeInvalid, "", "until: %s has passed; it is now %s, or %d in Unix milliseconds", until.Text(), now.Text(), now)
}

// overlap reports whether two periods do. An end of 0 is never.
func overlap(from, until, otherFrom, otherUntil events.Time) bool {
	return from < cmp.Or(otherUntil, state.Never) && otherFrom < cmp.Or(until, state.Never)
}

// redescribe decides a node's new description.
func (a *Allocator) redescribe(n *state.Node, described events.NodeDescription, by string) {
	a.emit(&events.NodeChanged{NodeDescription: described, By: by})
	a.checkClaimsOn(n)
}

// drain tells the work on a node to stop, if the node or a device of that work is draining.
func (a *Allocator) drain(n *state.Node) {
	var devices []int
	for _, w := range n.Windows {
		if w.Begun && w.Mode == events.ModeDrain {
			devices = append(devices, w.GPUs...)
		}
	}
	if n.Maintenance != events.ModeDrain && devices == nil {
		return
	}
	isDraining := func(device int) bool { return slices.Contains(devices, device) }
	for id := range a.s.OnNode(n) {
		if n.Maintenance == events.ModeDrain || slices.ContainsFunc(a.s.Allocation(id).GPUs, isDraining) {
			a.warn(id, events.StopDrain, "")
		}
	}
}
