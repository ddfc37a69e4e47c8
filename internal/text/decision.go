package text

import (
	"cmp"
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
			p.writeWait(explainVeto(veto), d.Time)
		}
	}
	return p.String()
}

func describe(fact events.Fact, now events.Time) string {
	switch f := fact.(type) {
	case *events.Accepted:
		return fmt.Sprintf("%s: %s%s of %s, in %s%s%s%s", f.Request, Pick(f.Gang, "a gang of ", ""), Count(f.Count, "allocation"),
			Resources(f.Resources), f.Queue, onPartition(f.Partition), Pick(f.Estimate == 0, "", ", for about "+f.Estimate.String()), then(", ", batchKeys(f, now)))
	case *events.Updated:
		return fmt.Sprintf("%s: count %d, priority %d%s", f.Request, f.Count, f.Priority, newMaxRunning(f.MaxRunning))
	case *events.Unblocked:
		return fmt.Sprintf("%s: %s", f.Request, Pick(f.By == "", "what it waited for has happened", "by "+f.By))
	case *events.Cancelling:
		return fmt.Sprintf("%s: it finishes when its work has stopped", f.Request)
	case *events.KeptOff:
		return fmt.Sprintf("%s stays off %s for %s, %s", f.Request, f.Node, until(now, f.Until),
			Pick(f.Trial, "while one allocation tries it again", "as its work keeps failing there at once"))
	case *events.Dropped:
		return fmt.Sprintf("%s: %s still waited at max_wait", f.Request, Count(f.Count, "allocation"))
	case *events.Duplicate:
		return about(string(f.Request)) + "nothing changed" + Pick(f.Outcome == "", "", "; it has finished ("+words(f.Outcome)+")")
	case *events.Finished:
		return fmt.Sprintf("%s: %s%s%s%s", f.Request, words(f.Outcome), then(", as ", skipCause(f.Because)), then("; ", Tally(f.Tally)), then("; ", Failure(f.Ending)))
	case *events.Rejected:
		return about(Pick(f.Request != "", string(f.Request), f.User+f.Node)) + f.Message
	case *events.Allocated:
		return fmt.Sprintf("%s on %s: %s%s%s%s", f.Allocation, f.Node, Resources(f.Resources), devices(f.GPUs), Pick(f.Borrowed, ", borrowed", ""), part(f))
	case *events.Released:
		return fmt.Sprintf("%s%s on %s: %s", f.Allocation, otherIndex(f), f.Node, ending(f))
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
		return fmt.Sprintf("%s: %s", f.Request, explainVeto(f).cause(now))
	case *events.VetoCleared:
		return fmt.Sprintf("%s no longer waits", f.Request)
	case *events.NodeJoined:
		return describeNode(f.NodeDescription, now) + then("; ", maintenance(f.NodeDescription, relativeTo(now)))
	case *events.NodeChanged:
		return describeNode(f.NodeDescription, now) + then("; ", changedMaintenance(f, now))
	case *events.NodeLost:
		return f.Node + Pick(f.Maintenance == events.ModeRemove, ": removed by "+f.By, ": fell silent")
	case *events.NodeForgotten:
		return f.Node + ": lost, and no longer listed"
	case *events.Booked:
		return fmt.Sprintf("%s: %s for %s %s, by %s", f.ID, series(f.Nodes, "and"), series(f.Users, "and"), relativeTo(now)(f.From, f.Until), f.By)
	case *events.BookingBegan:
		return f.ID
	case *events.BookingEnded:
		return f.ID + then(": cancelled by ", f.By)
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

// batchKeys lists those of a request's keys that say which of its work runs, and when.
func batchKeys(f *events.Accepted, now events.Time) string {
	return clauses(", ",
		then("indexes ", shortIndexes(f.Indexes)),
		Pick(f.MaxRunning == 0, "", Number(f.MaxRunning)+" at a time"),
		Pick(f.MaxRun == 0, "", "for at most "+f.MaxRun.String()),
		Pick(f.Retries == 0, "", "with "+Number(f.Retries)+Pick(f.Retries == 1, " retry", " retries")),
		then("after ", series(Mapped(f.After, dependency), "and")),
		Pick(f.NotBefore > now, "to start in "+until(now, f.NotBefore)+" at the earliest", ""))
}

func newMaxRunning(limit *int) string {
	if limit == nil {
		return ""
	}
	return Pick(*limit == 0, ", no max_running", fmt.Sprint(", max_running ", *limit))
}

// part says which part of its request an allocation is, unless its id makes that plain.
func part(f *events.Allocated) string {
	var member string
	_, k := f.Allocation.Split()
	showsIndex := hasOtherIndex(f.Allocation, f.Index) && (*f.Index != 0 || f.Attempt != k) // a lone allocation's reruns need none
	if f.Rank != nil {
		member = fmt.Sprintf(", rank %d, led from %s", *f.Rank, f.Leader)
		showsIndex = f.Index != nil && *f.Index != *f.Rank
	}
	return member + Pick(showsIndex, ", index "+indexText(f.Index), "") + Pick(f.Attempt == 0, "", fmt.Sprint(", rerun ", f.Attempt))
}

// hasOtherIndex reports whether an allocation's index differs from the number that its id ends with.
func hasOtherIndex(id events.AllocationID, index *int) bool {
	_, k := id.Split()
	return index != nil && *index != k
}

func indexText(index *int) string { return strconv.Itoa(*cmp.Or(index, new(0))) }

// ending says how an allocation ended, and whether it runs again.
func ending(f *events.Released) string {
	code := Pick(f.ExitCode == 0, "", fmt.Sprintf(" with exit code %d", f.ExitCode))
	how := string(f.Reason) + Pick(f.Overran, " at max_run", "") + code
	switch {
	case f.FailedToStart:
		how = "failed to start" + inBrackets(f.Message) + code
	case f.Losses > 1:
		how += fmt.Sprintf(" with its node soon after its start, %d times running", f.Losses)
	}
	return how + Pick(f.Requeued, ", to be replaced", "") + Pick(f.Retry == 0, "", fmt.Sprintf(" (retry %d)", f.Retry))
}

func stopCause(reason events.StopReason, beneficiary string) string {
	switch reason {
	case events.StopPreemption:
		return "to make room for " + beneficiary
	case events.StopDrain:
		return "for a drain"
	case events.StopMaxRun:
		return "as it has reached max_run"
	case events.StopCancel:
		return "as its request was cancelled"
	case events.StopBooking:
		return "as its node is booked for others"
	}
	return "for " + words(reason)
}

func devices(numbers []int) string {
	if len(numbers) == 0 {
		return ""
	}
	return " (" + Pick(len(numbers) == 1, "device ", "devices ") + strings.Join(Mapped(numbers, strconv.Itoa), ", ") + ")"
}

func describeNode(n events.NodeDescription, now events.Time) string {
	return n.Node + ": " + Resources(n.Resources) + onPartition(n.Partition) + then("; ", clauses("; ", closures(n, relativeTo(now))...))
}

func changedMaintenance(f *events.NodeChanged, now events.Time) string {
	inForce := maintenance(f.NodeDescription, relativeTo(now))
	switch {
	case f.By == "":
		return inForce
	case inForce == "" && len(f.Windows) > 0:
		return "by " + f.By
	}
	return "maintenance set to " + cmp.Or(inForce, string(events.ModeNone)) + " by " + f.By
}
