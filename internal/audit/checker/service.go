package checker

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allot/allot/events"
)

// unknownRun is how long work is taken to run if nothing is known, in milliseconds.
const unknownRun = 24 * 3_600_000

func (n *node) isOutOfService() bool { return n.checkInService() != nil }

func (n *node) checkInService() error {
	switch {
	case n.Maintenance != events.ModeNone:
		return fmt.Errorf("%s is in maintenance", n.Node)
	case n.Unhealthy != nil && len(n.Unhealthy.GPUs) == 0:
		return fmt.Errorf("%s is unhealthy", n.Node)
	case n.SetAside != nil:
		return fmt.Errorf("%s is set aside", n.Node)
	}
	return nil
}

func (n *node) deviceIsOutOfService(device int) bool {
	return n.Unhealthy != nil && slices.Contains(n.Unhealthy.GPUs, device) ||
		slices.ContainsFunc(n.Windows, func(w events.Window) bool { return w.Begun && slices.Contains(w.GPUs, device) })
}

// isDrained reports whether an allocation's node is draining, or one of its devices.
func (a *allocation) isDrained() bool {
	return a.node.Maintenance == events.ModeDrain || slices.ContainsFunc(a.node.Windows, func(w events.Window) bool {
		return w.Begun && w.Mode == events.ModeDrain && slices.ContainsFunc(a.gpus, func(device int) bool { return slices.Contains(w.GPUs, device) })
	})
}

// checkGoneInTime fails if work with some expected run would be in the way of a node's window, or of a booking for others.
func (c *Checker) checkGoneInTime(r *request, n *node, expected events.Duration) error {
	if len(n.Windows)+len(c.bookingsOn[n.Node]) == 0 {
		return nil
	}
	gone := c.goneBy(r, expected)
	for _, w := range n.Windows {
		if !w.Begun && w.From < gone && (len(w.GPUs) == 0 || w.Mode == events.ModeDrain && r.Resources[events.GPU] > 0) {
			return fmt.Errorf("%s would not be gone before the window of %s at %d", r.Request, n.Node, w.From)
		}
	}
	for _, b := range c.bookingsOn[n.Node] {
		if (b.Begun || b.From < gone) && !c.isListed(r.app.user, b.Users) {
			return fmt.Errorf("%s is booked for others from %d", n.Node, b.From)
		}
	}
	return nil
}

// goneBy returns when work that starts now is taken to end. A request with a clearing is judged from when that was made, which was while it waited.
func (c *Checker) goneBy(r *request, expected events.Duration) events.Time {
	start := c.now()
	if r.isHeld() || r.heldIn == c.previous.Cause {
		start = r.waitingSince
	}
	switch longest := c.maxRun(r) + c.grace(r); {
	case r.Estimate == 0 && r.MaxRun > 0:
		return start.Add(longest)
	case expected > 0:
		return start.Add(expected)
	case c.maxRun(r) > 0:
		return min(start+unknownRun, start.Add(longest))
	}
	return start + unknownRun
}

// nextServiceChange returns when a node's description must next change by itself.
func (n *node) nextServiceChange() events.Time {
	next := cmp.Or(n.MaintenanceUntil, never)
	if n.SetAside != nil {
		next = min(next, n.SetAside.Until)
	}
	for _, w := range n.Windows {
		if w.Begun {
			next = min(next, cmp.Or(w.Until, never))
		} else {
			next = min(next, w.From)
		}
	}
	return next
}

// checkOwnChange checks a change that no admin has asked for. Only time may then begin or end maintenance.
func (c *Checker) checkOwnChange(n *node, to *events.NodeDescription) error {
	hasCome := func(t events.Time) bool { return t != 0 && t <= c.now() }
	mayChangeMode := hasCome(n.MaintenanceUntil)
	for _, w := range n.Windows {
		at := slices.IndexFunc(to.Windows, func(other events.Window) bool { return sameWindow(w, other) })
		switch whole := len(w.GPUs) == 0; {
		case w.From > c.now() && (at < 0 || to.Windows[at].Begun):
			return fmt.Errorf("the window of %s does not begin until %d", n.Node, w.From)
		case at >= 0:
		case !hasCome(w.Until) && (!whole || to.Maintenance != w.Mode && to.Maintenance != events.ModeDrain):
			return fmt.Errorf("the window of %s from %d should be in force", n.Node, w.From)
		default:
			mayChangeMode = mayChangeMode || whole
		}
	}
	switch {
	case !mayChangeMode && (to.Maintenance != n.Maintenance || to.MaintenanceUntil != n.MaintenanceUntil) || len(to.Windows) > len(n.Windows):
		return fmt.Errorf("the maintenance of %s changes, and no admin or window calls for that", n.Node)
	case n.SetAside != nil && !hasCome(n.SetAside.Until) && (to.SetAside == nil || *to.SetAside != *n.SetAside):
		return fmt.Errorf("%s is set aside until %d", n.Node, n.SetAside.Until)
	}
	return nil
}

func sameWindow(x, y events.Window) bool {
	return x.Mode == y.Mode && x.From == y.From && x.Until == y.Until && slices.Equal(x.GPUs, y.GPUs)
}

// checkService fails if a step has left some change of a node's service overdue, or work that a new drain should have told to stop.
func (c *Checker) checkService() error {
	if first, due := c.serviceChanges.overdue(c.now()); due {
		return fmt.Errorf("a window of %s, its maintenance or its time set aside should have begun or ended at %d", first.subject, first.at)
	}
	for _, n := range c.changed {
		for a := range n.allocations {
			if a.stopping == "" && a.isDrained() {
				return fmt.Errorf("%s is on a draining node or device, and has not been told to stop", a.id())
			}
		}
	}
	c.changed = nil
	return nil
}
