package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

// maxOfAKind is how many of a step's decisions of one kind are shown.
const maxOfAKind = 10

// Decision formats a decision as one line of a feed, with the time of day in the given zone.
func Decision(d events.Decision, zone *time.Location) string {
	return timeIn(zone, time.TimeOnly, d.Time) + "  " + Fact(d)
}

// Fact formats a decision as one line that starts with its kind.
func Fact(d events.Decision) string {
	return strings.TrimSpace(Safe(fmt.Sprintf("%-12s  %s", d.Fact.Kind(), describe(d.Fact, d.Time)))) + "\n"
}

// Detail is [Fact] without the kind and the newline.
func Detail(d events.Decision) string { return strings.TrimSpace(Safe(describe(d.Fact, d.Time))) }

// Step formats the decisions of one input. It abbreviates many decisions of one kind, and fully explains a veto of the given request.
func Step(decisions []events.Decision, request events.RequestID) string {
	var p Page
	total, seen := map[events.Kind]int{}, map[events.Kind]int{}
	for _, d := range decisions {
		total[d.Fact.Kind()]++
	}
	for _, d := range decisions {
		kind := d.Fact.Kind()
		seen[kind]++
		switch {
		case seen[kind] <= maxOfAKind:
			p.WriteString(Fact(d))
		case seen[kind] == maxOfAKind+1:
			p.Linef("%-12s  and %s more", kind, Number(total[kind]-maxOfAKind))
		}
		if veto, ok := d.Fact.(*events.Vetoed); ok && veto.Request == request {
			explainVeto(veto).writeDetails(&p, d.Time)
		}
	}
	return p.String()
}

func describe(fact events.Fact, now events.Time) string {
	switch f := fact.(type) {
	case *events.Accepted:
		return fmt.Sprintf("%s: %s%s of %s, in %s%s%s", f.Request, Pick(f.Gang, "a gang of ", ""), Count(f.Count, "allocation"),
			Resources(f.Resources), f.Queue, onPartition(f.Partition), Pick(f.Estimate == 0, "", ", for about "+f.Estimate.String()))
	case *events.Updated:
		return fmt.Sprintf("%s: count %d, priority %d", f.Request, f.Count, f.Priority)
	case *events.Dropped:
		return fmt.Sprintf("%s: %s still waited at max_wait", f.Request, Count(f.Count, "allocation"))
	case *events.Duplicate:
		return about(string(f.Request)) + "nothing changed" + Pick(f.Outcome == "", "", "; it has finished ("+words(f.Outcome)+")")
	case *events.Finished:
		return fmt.Sprintf("%s: %s", f.Request, words(f.Outcome))
	case *events.Rejected:
		return about(Pick(f.Request != "", string(f.Request), f.User+f.Node)) + f.Message
	case *events.Allocated:
		return fmt.Sprintf("%s on %s: %s%s%s%s", f.Allocation, f.Node, Resources(f.Resources), devices(f.GPUs), Pick(f.Borrowed, ", borrowed", ""), rank(f))
	case *events.Released:
		exit := Pick(f.Overran, " at max_run", "") + Pick(f.ExitCode == 0, "", fmt.Sprintf(" with exit code %d", f.ExitCode))
		return fmt.Sprintf("%s on %s: %s%s%s", f.Allocation, f.Node, f.Reason, exit, Pick(f.Requeued, ", to be replaced", ""))
	case *events.Preempting:
		return fmt.Sprintf("%s on %s: must stop within %s, %s", f.Allocation, f.Node, until(now, f.Deadline), stopCause(f.Reason, string(f.For)))
	case *events.Reserved:
		return fmt.Sprintf("%s: %s%s", f.Request, reservedRoom(f.Nodes, len(f.Nodes)), Pick(f.Held, ", being cleared within "+until(now, f.Deadline), Pick(f.Turn, ", on a turn", "")))
	case *events.Stalled:
		return fmt.Sprintf("%s: its reservation %s", f.Request, Pick(f.Stalled, "has no start in sight", "has a start in sight again"))
	case *events.Unreserved:
		return fmt.Sprintf("%s: no longer keeps %s", f.Request, reservedRoom(f.Nodes, len(f.Nodes)))
	case *events.Yielded:
		return fmt.Sprintf("%s: gave way to work that was owed the room, so it now earns turns", f.Request)
	case *events.TurnEnded:
		return fmt.Sprintf("%s: paid for with %s of waiting", f.Request, length(f.Paid))
	case *events.Priced:
		return "room for " + Count(len(f.Classes), "kind") + " of GPU request"
	case *events.Vetoed:
		return fmt.Sprintf("%s: %s", f.Request, explainVeto(f).cause())
	case *events.VetoCleared:
		return fmt.Sprintf("%s no longer waits", f.Request)
	case *events.NodeJoined:
		return describeNode(f.NodeDescription)
	case *events.NodeChanged:
		return describeNode(f.NodeDescription) + Pick(f.By == "", "", "; maintenance set to "+string(f.Maintenance)+" by "+f.By)
	case *events.NodeLost:
		return f.Node + Pick(f.Maintenance == events.ModeRemove, ": removed by "+f.By, ": fell silent")
	case *events.NodeForgotten:
		return f.Node + ": lost, and no longer listed"
	case *events.Configured:
		return "by " + f.By
	case *events.ClockShifted:
		return Pick(f.AheadMillis == 0, "the log's clock is the broker's again", "the log's clock is "+span(0, events.Time(f.AheadMillis))+" ahead of the broker's")
	case *events.Upgraded:
		return fmt.Sprint("to rules version ", f.Rules)
	}
	return ""
}

func about(subject string) string { return Pick(subject == "", "", subject+": ") }

func rank(f *events.Allocated) string {
	if f.Rank == nil {
		return ""
	}
	return fmt.Sprintf(", rank %d, led from %s", *f.Rank, f.Leader)
}

func stopCause(reason events.StopReason, beneficiary string) string {
	switch reason {
	case events.StopPreemption:
		return "to make room for " + beneficiary
	case events.StopDrain:
		return "for a drain"
	case events.StopMaxRun:
		return "as it has reached max_run"
	}
	return "for " + words(reason)
}

func devices(numbers []int) string {
	if len(numbers) == 0 {
		return ""
	}
	return " (" + Pick(len(numbers) == 1, "device ", "devices ") + strings.Join(Mapped(numbers, strconv.Itoa), ", ") + ")"
}

func describeNode(n events.NodeDescription) string {
	return n.Node + ": " + Resources(n.Resources) + onPartition(n.Partition)
}
