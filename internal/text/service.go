package text

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

// period writes when something applies. It has begun if from is 0, and has no end if until is 0.
type period func(from, until events.Time) string

// relativeTo writes periods such as "in 2h for 30m".
func relativeTo(now events.Time) period {
	return func(from, end events.Time) string {
		if from > now {
			return "in " + until(now, from) + Pick(end == 0, "", " for "+until(from, end))
		}
		return Pick(end > now, "for the next "+until(now, end), "")
	}
}

// byTheClock is a [period] in local time.
func byTheClock(from, until events.Time) string {
	return clauses(" ", Pick(from == 0, "", "from "+localTime(from)), Pick(until == 0, "", "until "+localTime(until)))
}

func localTime(t events.Time) string { return timeIn(time.Local, time.DateTime, t) }

// gpuList writes "gpu 3" or "gpus 0 and 3". It is empty for a whole node.
func gpuList(gpus []int) string {
	return then(Pick(len(gpus) == 1, "gpu ", "gpus "), someOf(Mapped(gpus, strconv.Itoa), len(gpus)))
}

// maintenance describes the maintenance that is in force for a whole node, if any.
func maintenance(n events.NodeDescription, when period) string {
	if n.Maintenance == events.ModeNone || n.Maintenance == "" {
		return ""
	}
	return string(n.Maintenance) + then(" ", when(0, n.MaintenanceUntil)) + inBrackets(n.MaintenanceReason)
}

// closures describes all else that keeps new work off a node or its GPUs, now or later.
func closures(n events.NodeDescription, when period) []string {
	var found []string
	if u := n.Unhealthy; u != nil {
		found = append(found, unhealthy(u)+inBrackets(u.Reason))
	}
	if s := n.SetAside; s != nil {
		found = append(found, clauses(" ", "set aside", when(0, s.Until))+", as it could not start "+string(s.Request)+inBrackets(s.Reason))
	}
	windows := Mapped(n.Windows, func(w events.Window) string {
		if w.Begun {
			w.From = 0
		}
		return windowMode(w) + then(" ", when(w.From, w.Until)) + inBrackets(w.Reason)
	})
	return append(found, firstFew(windows, len(windows))...)
}

func unhealthy(u *events.Unhealthy) string { return clauses(" ", gpuList(u.GPUs), "unhealthy") }

func windowMode(w events.Window) string { return string(w.Mode) + then(" of ", gpuList(w.GPUs)) }

// serviceState names what keeps new work off a node now, in few enough words for a table.
func serviceState(n events.NodeView) string {
	states := []string{Pick(n.Maintenance == events.ModeNone, "", string(n.Maintenance))}
	for _, w := range n.Windows {
		states = append(states, Pick(w.Begun, windowMode(w), ""))
	}
	if n.Unhealthy != nil && len(n.Resources) > 0 { // an agent that stops gives its reason as a report of health
		states = append(states, unhealthy(n.Unhealthy))
	}
	isBooked := slices.ContainsFunc(n.Bookings, func(b events.BookingView) bool { return b.Begun })
	return clauses(", ", append(states, Pick(n.SetAside == nil, "", "set aside"), Pick(isBooked, "booked", ""))...)
}

// serviceNotes gives the reasons and times that serviceState leaves out, and what is ahead. Nodes with the same note share a line.
func serviceNotes(nodes []events.NodeView) string {
	var notes []string
	names := map[string][]string{}
	for _, n := range nodes {
		for _, note := range notesOn(n, byTheClock) {
			if names[note] == nil {
				notes = append(notes, note)
			}
			names[note] = append(names[note], n.Node)
		}
	}
	var p Page
	for _, note := range notes {
		p.Linef("%s: %s", series(names[note], "and"), note)
	}
	return p.String()
}

// Service has a line for each thing that keeps work off a node, now or later, with its reason and its times.
func Service(n events.NodeView, now events.Time) []string {
	notes := notesOn(n, relativeTo(now))
	if n.DownSince != 0 {
		notes = slices.Insert(notes, 0, "down for "+span(n.DownSince, now))
	}
	return Mapped(notes, Safe)
}

func notesOn(n events.NodeView, when period) []string {
	var notes []string
	if n.MaintenanceReason != "" || n.MaintenanceUntil != 0 {
		notes = append(notes, maintenance(n.NodeDescription, when))
	}
	notes = append(notes, closures(n.NodeDescription, when)...)
	for _, b := range n.Bookings {
		notes = append(notes, clauses(" ", "booked for", series(b.Users, "and"), when(b.From, b.Until))+inBrackets(b.ID))
	}
	return notes
}

// Bookings is the table of bookings, in local time.
func Bookings(bookings []events.BookingView, now events.Time) string {
	rows := [][]string{{"BOOKING", "STATE", "FROM", "UNTIL", "NODES", "USERS", "BY"}}
	for _, b := range bookings {
		state := Pick(b.Begun, "in force, ends "+When(now, b.Until), "begins "+When(now, b.From))
		rows = append(rows, []string{b.ID, state, localTime(b.From), localTime(b.Until), shortList(b.Nodes), shortList(b.Users), b.By})
	}
	return Table(rows)
}

func shortList(names []string) string {
	return Pick(len(names) > maxListed+1, series(names, "and"), strings.Join(names, ","))
}
