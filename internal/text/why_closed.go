package text

import (
	"slices"

	"github.com/allot/allot/events"
)

// closedNodes describes the nodes that fail each check which closes a node to a request, however much room it has.
var closedNodes = map[events.Check]string{
	events.CheckMaintenance: "in maintenance",
	events.CheckUnhealthy:   "unhealthy",
	events.CheckSetAside:    "set aside",
	events.CheckWindow:      "due for maintenance before the work would end",
	events.CheckBooked:      "booked for others",
	events.CheckFailedHere:  "avoided after its failures there",
}

// closed is as in closedNodes, unless the check is known to close only some GPUs of each node.
func (e explanation) closed(code events.Check) string {
	ofCheck := slices.DeleteFunc(slices.Clone(e.Closed), func(c events.Closure) bool { return c.Code != code })
	if code == events.CheckWindow || len(ofCheck) == 0 || slices.ContainsFunc(ofCheck, func(c events.Closure) bool { return len(c.GPUs) == 0 }) {
		return e.closedWhole(code)
	}
	return "short of GPUs, as some are " + closedNodes[code]
}

// closedWhole is as in closedNodes, but calls no node booked whose booking is yet to begin, or may be: a veto has no times.
func (e explanation) closedWhole(code events.Check) string {
	bookings := slices.DeleteFunc(slices.Clone(e.Closed), func(c events.Closure) bool { return c.Code != events.CheckBooked })
	if code == events.CheckBooked && (len(bookings) == 0 || slices.ContainsFunc(bookings, func(c events.Closure) bool { return c.From != 0 })) {
		return closedNodes[code] + " before the work would end"
	}
	return closedNodes[code]
}

// allClosed says how the eligible nodes are closed, if one check closes them all.
func (e explanation) allClosed() string {
	for _, r := range e.Reasons {
		if closed := e.closed(r.Code); closed != "" && r.Eligible > 0 && r.Eligible == e.Eligible {
			return closed
		}
	}
	return ""
}

// onlyClosedRoom says how the nodes are closed that would otherwise take the request now. It leaves out nodes that
// are out of service, since one such node would then be blamed for every wait in a busy cluster.
func (e explanation) onlyClosedRoom() string {
	inService := []events.Check{events.CheckWindow, events.CheckBooked, events.CheckFailedHere}
	only := slices.DeleteFunc(slices.Clone(e.Reasons), func(r events.ReasonCount) bool { return r.Only == 0 || !slices.Contains(inService, r.Code) })
	return series(Mapped(only, func(r events.ReasonCount) string { return e.closedWhole(r.Code) }), "or")
}

// writeClosures gives the reasons and the times for which nodes are closed to the request.
func (e explanation) writeClosures(d *details, now events.Time) {
	d.field("closed", Mapped(e.Closed, func(c events.Closure) string { return someOf(c.Nodes, c.NodeCount) + ": " + closure(c, now) })...)
	if slices.ContainsFunc(e.Closed, func(c events.Closure) bool { return c.From > now }) {
		d.field("", "it may start there sooner with an estimate or a max_run that ends in time")
	}
}

func closure(c events.Closure, now events.Time) string {
	what := closedNodes[c.Code]
	switch c.Code {
	case events.CheckWindow:
		what = "maintenance"
	case events.CheckBooked:
		what += then(" as ", c.Booking)
	case events.CheckFailedHere:
		what = "its work has failed there" + Pick(c.Until == 0, "", ", so it stays off")
	}
	return clauses(" ", gpuList(c.GPUs), what, relativeTo(now)(c.From, c.Until)) + inBrackets(c.Reason)
}
