package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// The fixes in this file open nodes that are closed to a request.

// closedNodes has first the nodes that are closed for the fewest reasons, and then those with room for the most
// waiting allocations. So a fix needs as few nodes as possible.
type closedNodes []allocator.ClosedNode

func closedNodesOf(state *allocator.Allocator, why *events.Why, hints *allocator.FixHints) closedNodes {
	fits := make(map[string]int, len(hints.Closed))
	for _, n := range hints.Closed {
		node, _, _ := state.Node(n.Node)
		fits[n.Node] = why.Pending
		for resource, need := range why.Resources {
			if need > 0 {
				fits[n.Node] = min(fits[n.Node], int((node.Resources[resource]-node.Used[resource])/need))
			}
		}
	}
	return slices.SortedStableFunc(slices.Values(hints.Closed), func(a, b allocator.ClosedNode) int {
		return cmp.Or(min(fits[b.Node], 1)-min(fits[a.Node], 1), len(a.Closures)-len(b.Closures), fits[b.Node]-fits[a.Node])
	})
}

// by returns the first nodes that fail any of some checks.
func (nodes closedNodes) by(codes ...events.Check) (found closedNodes) {
	for _, n := range nodes {
		if len(found) < maxNodes && slices.ContainsFunc(n.Closures, func(c events.Closure) bool { return slices.Contains(codes, c.Code) }) {
			found = append(found, n)
		}
	}
	return found
}

func (nodes closedNodes) names() []string {
	return text.Mapped(nodes, func(n allocator.ClosedNode) string { return n.Node })
}

// few lists up to three names, and otherwise the first.
func few(names []string, noun string) string {
	if len(names) > 3 {
		return fmt.Sprintf("%s and %d other %ss", names[0], len(names)-1, noun)
	}
	return strings.Join(names, ", ")
}

func isMaintenance(r events.Reason) bool {
	return r.Code == events.CheckMaintenance || r.Code == events.CheckSetAside
}

func endedMaintenance(state *allocator.Allocator, why *events.Why, closed closedNodes) knob {
	nodes := closed.by(events.CheckMaintenance, events.CheckSetAside)
	if len(nodes) == 0 && why.Nearest != nil && slices.ContainsFunc(why.Nearest.Reasons, isMaintenance) {
		nearest, _, _ := state.Node(why.Nearest.Node) // not enough alone, but it may be with another change
		nodes = closedNodes{{NodeDescription: &nearest.NodeDescription}}
	}
	return knob{name: "maintenance", severity: endMaintenance, levels: len(nodes), set: func(d *draft, level int) string {
		var inMaintenance, setAside, texts []string
		for _, n := range nodes[:level] {
			switch begun := slices.DeleteFunc(slices.Clone(n.Windows), isAhead); {
			case n.Maintenance == events.ModeNone && n.SetAside == nil:
				inMaintenance = append(inMaintenance, reopenGPUs(d, n.NodeDescription, begun))
				continue
			case len(begun) > 0: // the mode none ends theirs too
				inMaintenance = append(inMaintenance, n.Node+" with its "+namesOfGPUs(begun))
			case n.Maintenance != events.ModeNone:
				inMaintenance = append(inMaintenance, n.Node)
			default:
				setAside = append(setAside, n.Node)
			}
			d.reopenings = append(d.reopenings, &events.Maintenance{Node: n.Node, Mode: events.ModeNone})
		}
		if len(inMaintenance) > 0 {
			texts = append(texts, "end the maintenance of "+few(inMaintenance, "node"))
		}
		if len(setAside) > 0 {
			texts = append(texts, "put "+few(setAside, "node")+" back in service after failing to start work")
		}
		return strings.Join(texts, ", and ")
	}}
}

func isAhead(w events.Window) bool { return !w.Begun }

// reopenGPUs ends the maintenance of a node's devices, and names them.
func reopenGPUs(d *draft, n *events.NodeDescription, begun []events.Window) string {
	for _, w := range begun {
		end := &events.Maintenance{Node: n.Node, Mode: events.ModeNone, GPUs: w.GPUs}
		if slices.ContainsFunc(n.Windows, isAhead) {
			end.From = w.From // or their later windows would be cancelled too
		}
		d.reopenings = append(d.reopenings, end)
	}
	return namesOfGPUs(begun) + " of " + n.Node
}

func namesOfGPUs(windows []events.Window) string {
	var gpus []int
	for _, w := range windows {
		gpus = append(gpus, w.GPUs...)
	}
	gpus = slices.Compact(slices.Sorted(slices.Values(gpus)))
	return text.Pick(len(gpus) == 1, "GPU ", "GPUs ") + deviceList(gpus)
}

// deviceList writes ascending indexes as a flag takes them.
func deviceList(gpus []int) string {
	var list events.Indexes
	for _, device := range gpus {
		list.Append(device)
	}
	return list.String()
}

func cancelledWindows(closed closedNodes) knob {
	nodes := closed.by(events.CheckWindow)
	return knob{name: "windows", severity: cancelClosure, levels: len(nodes), set: func(d *draft, level int) string {
		before := len(d.reopenings)
		for _, n := range nodes[:level] {
			for _, w := range n.WindowsInTheWay {
				d.reopenings = append(d.reopenings, &events.Maintenance{Node: n.Node, Mode: events.ModeNone, GPUs: w.GPUs, From: w.From})
			}
		}
		windows := len(d.reopenings) - before
		return fmt.Sprintf("cancel the %s of %s", text.Pick(windows == 1, "maintenance window", text.Count(windows, "maintenance window")), few(nodes[:level].names(), "node"))
	}}
}

func cancelledBookings(closed closedNodes) knob {
	// Each level opens one more node at least. A node may need several bookings cancelled.
	var ids []string
	var counts []int
	for _, n := range closed.by(events.CheckBooked) {
		for _, b := range n.BookingsInTheWay {
			if !slices.Contains(ids, b.ID) {
				ids = append(ids, b.ID)
			}
		}
		counts = append(counts, len(ids))
	}
	counts = slices.Compact(counts)
	return knob{name: "bookings", severity: cancelClosure, levels: len(counts), set: func(d *draft, level int) string {
		cancelled := ids[:counts[level-1]]
		for _, id := range cancelled {
			d.reopenings = append(d.reopenings, &events.Booking{ID: id, Cancel: true})
		}
		return "cancel the " + text.Pick(len(cancelled) == 1, "booking ", "bookings ") + few(cancelled, "booking")
	}}
}

// shorterRun has the request be gone before a window or a booking begins. It tries the longest runs first.
func shorterRun(closed closedNodes, hints *allocator.FixHints, now events.Time) knob {
	r := &hints.Request
	// Work that is requeued at its time limit loses nothing by a lower one. Any other would fail there, so it gives an estimate.
	limited := r.RequeueAtMaxRun && r.Estimate == 0
	var runs []events.Duration
	for _, n := range closed {
		run := timeLeft(&n, now)
		if limited {
			run -= hints.Grace
		}
		if run = roundDown(run); run > 0 {
			runs = append(runs, run)
		}
	}
	slices.Sort(runs)
	slices.Reverse(runs)
	return choiceKnob("run", shortenRun, slices.Compact(runs), func(d *draft, run events.Duration) string {
		if limited {
			d.edit(func(r *events.Request) { r.MaxRun = run })
			return fmt.Sprintf("give it a max_run of %v, so that it is gone before a node closes", run)
		}
		d.edit(func(r *events.Request) { r.Estimate = run })
		return fmt.Sprintf("give it an estimate of %v, if it can finish in that time, so that it is gone before a node closes", run)
	})
}

// timeLeft returns how long a node stays open to a request. It is not positive if the node is closed now, or has nothing ahead.
func timeLeft(n *allocator.ClosedNode, now events.Time) events.Duration {
	var starts []events.Time
	for _, c := range n.Closures {
		if c.From != 0 || c.GPUs == nil { // its other devices are open
			starts = append(starts, c.From)
		}
	}
	if len(starts) == 0 {
		return 0
	}
	const longest = events.Time(100 * 365 * 24 * time.Hour / time.Millisecond)
	return events.Duration(max(0, min(slices.Min(starts)-now, longest))) * events.Duration(time.Millisecond)
}

// roundDown gives a round duration, and leaves a twentieth in which to type the commands.
func roundDown(d events.Duration) events.Duration {
	run, unit := time.Duration(d-d/20), time.Second
	for _, larger := range []time.Duration{time.Minute, 10 * time.Minute, time.Hour} {
		if run >= 10*larger {
			unit = larger
		}
	}
	return events.Duration(run.Truncate(unit))
}

// repairedNodes sends the heartbeats that unhealthy nodes would, once they are mended.
func repairedNodes(closed closedNodes) knob {
	nodes := closed.by(events.CheckUnhealthy)
	return knob{name: "repair", severity: repairNodes, levels: len(nodes), set: func(d *draft, level int) string {
		d.repaired = make([]input, level)
		for i, n := range nodes[:level] {
			d.repaired[i] = healthyHeartbeat(n.NodeDescription)
		}
		return fmt.Sprintf("repair %s, which %s unhealthy", few(nodes[:level].names(), "node"), text.Pick(level == 1, "is", "are"))
	}}
}

const againKnob = "again"

// submittedAgain changes nothing, but a new request has failed nowhere.
func submittedAgain(closed closedNodes) knob {
	nodes := closed.by(events.CheckFailedHere)
	return knob{name: againKnob, severity: tryFailedNodes, levels: min(len(nodes), 1), set: func(d *draft, _ int) string {
		d.edit(func(*events.Request) {})
		return "submit it again, so that it may use " + few(nodes.names(), "node") + ", where it has failed"
	}}
}
