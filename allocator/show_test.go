package allocator_test

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

// words joins those that are not empty.
func words(all ...any) string {
	var texts []string
	for _, word := range all {
		texts = append(texts, fmt.Sprint(word))
	}
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), " ")
}

func when(holds bool, all ...any) string {
	if holds {
		return words(all...)
	}
	return ""
}

func each[T any](items []T, separator string, show func(T) string) string {
	var texts []string
	for _, item := range items {
		texts = append(texts, show(item))
	}
	return strings.Join(texts, separator)
}

func showResources(r events.Resources) string {
	return "{" + each(r.Names(), " ", func(name string) string { return name + "=" + r[name].Text(name) }) + "}"
}

func showAmount(name string, n events.Number) string { return n.Quantity(name).Text(name) }

// showSteps folds a run of grants that differ only in their k.
func showSteps(withAccepted bool, steps ...[]events.Decision) string {
	var out strings.Builder
	for i, step := range steps {
		for len(step) > 0 {
			run := 1
			for run < len(step) && grantsAlike(step[0].Fact, step[run].Fact) {
				run++
			}
			if withAccepted || step[0].Fact.Kind() != events.KindAccepted {
				fmt.Fprintln(&out, words(when(len(steps) > 1, fmt.Sprint(i+1, ":")), showFact(step[0].Fact), when(run > 1, "and", run-1, "more")))
			}
			step = step[run:]
		}
	}
	return out.String()
}

// showIndexes gives what happens to each index.
func showIndexes(steps [][]events.Decision) string {
	var out strings.Builder
	for i, step := range steps {
		for _, d := range step {
			var rest string
			switch f := d.Fact.(type) {
			case *events.Allocated:
				rest = words("index", *f.Index, "attempt", f.Attempt)
			case *events.Released:
				rest = words("index", *f.Index)
			case *events.Finished:
				rest = fmt.Sprintf("%+v", f.Tally)
			}
			fmt.Fprintln(&out, words(fmt.Sprint(i+1, ":"), showFact(d.Fact), when(rest != "", "("+rest+")")))
		}
	}
	return out.String()
}

func grantsAlike(x, y events.Fact) bool {
	a, _ := x.(*events.Allocated)
	b, _ := y.(*events.Allocated)
	return a != nil && b != nil && a.Request == b.Request && a.Node == b.Node && slices.Equal(a.GPUs, b.GPUs)
}

func showFact(fact events.Fact) string {
	var rest string
	switch f := fact.(type) {
	case *events.Accepted:
		rest = words(f.Request, "in", f.Queue, "for", f.Partition, showResources(f.Resources))
	case *events.Updated:
		rest = words(f.Request, "count", f.Count, "priority", f.Priority)
	case *events.Dropped:
		rest = words(f.Count, "of", f.Request)
	case *events.Duplicate:
		rest = words(f.Request, f.Outcome)
	case *events.Finished:
		rest = words(f.Request, f.Outcome, when(f.Because != "", "for", f.Because), when(f.Reason != "", "by", f.Allocation, f.Reason))
		if f.Reason != "" && f.ExitCode != nil {
			rest = words(rest, *f.ExitCode)
		}
	case *events.Unblocked:
		rest = string(f.Request)
	case *events.Cancelling:
		rest = string(f.Request)
	case *events.KeptOff:
		rest = words(f.Request, f.Node, "until", events.Duration(f.Until)*1e6, when(f.Trial, "on trial"))
	case *events.Booked:
		rest = words(f.ID, f.Nodes, "for", f.Users)
	case *events.BookingBegan:
		rest = f.ID
	case *events.BookingEnded:
		rest = f.ID
	case *events.Rejected:
		rest = words(f.Code+":", f.Message)
	case *events.Allocated:
		rest = words(f.Allocation, "on", f.Node, when(len(f.GPUs) > 0, "gpus", f.GPUs), when(f.Borrowed, "borrowed"))
		if f.Rank != nil {
			rest = words(rest, "rank", *f.Rank, "of", f.Leader)
		}
	case *events.Preempting:
		rest = words(f.Allocation, f.Reason, when(f.For != "", "for", f.For))
	case *events.Reserved:
		rest = words(showReservation(f.Reservation), when(f.Trusts, "on trust"))
	case *events.Unreserved:
		rest = string(f.Request)
	case *events.Yielded:
		rest = string(f.Request)
	case *events.TurnEnded:
		rest = words(f.Request, "paid", f.Paid)
	case *events.Stalled:
		rest = words(f.Request, f.Stalled)
	case *events.Released:
		rest = words(f.Allocation, f.Reason, when(f.ExitCode != 0, "exit", f.ExitCode), when(f.Requeued, "requeued"))
	case *events.Vetoed:
		rest = words(f.Pending, "of", f.Request, showVerdict(f.Explanation))
	case *events.VetoCleared:
		rest = string(f.Request)
	case *events.NodeJoined:
		rest = showNode(f.NodeDescription)
	case *events.NodeChanged:
		rest = showNode(f.NodeDescription)
	case *events.NodeLost:
		rest = showNode(f.NodeDescription)
	case *events.ClockShifted:
		rest = fmt.Sprint(time.Duration(f.AheadMillis) * time.Millisecond)
	case *events.NodeForgotten:
		rest = f.Node
	}
	return words(fact.Kind(), rest)
}

func showReservation(r events.Reservation) string {
	return words(r.Request, when(len(r.Nodes) == 0, "headroom"), when(len(r.Nodes) > 0, r.Nodes, r.Members), when(r.Held, "held"), when(r.Turn, "turn"))
}

func showNode(n events.NodeDescription) string {
	return words(n.Node, when(n.Maintenance != events.ModeNone, n.Maintenance), when(n.SetAside != nil, "set aside"),
		when(n.Unhealthy != nil, "unhealthy"), when(len(n.Windows) > 0, "with", len(n.Windows), "window"))
}

// showVerdict gives the limits or, with none, what the nearest node fails.
func showVerdict(e events.Explanation) string {
	switch {
	case e.Findings != nil && e.DownCount > 0:
		return words(e.Verdict+":", each(e.Down, " ", func(n events.DownNode) string { return n.Node }), "down")
	case e.Findings != nil && len(e.Limits) > 0:
		return words(e.Verdict+":", each(e.Limits, ", ", showLimit))
	case e.Findings != nil && e.Nearest != nil:
		return words(e.Verdict+":", e.Nearest.Node, each(e.Nearest.Reasons, ", ", showReason))
	}
	return string(e.Verdict)
}

func showLimit(l events.Limit) string {
	if l.Behind != "" {
		return words(l.Code, "behind", l.Behind)
	}
	return words(l.Code, l.Queue, when(l.Partition != "" && l.Partition != events.DefaultPartition, "on", l.Partition), l.Key,
		"used", showAmount(l.Key, l.Used), "need", showAmount(l.Key, l.Need), "limit", showAmount(l.Key, l.Limit))
}

func showReason(r events.Reason) string {
	if r.Need == nil {
		return words(r.Code, r.Key)
	}
	return words(r.Key, "need", showAmount(r.Key, *r.Need), "have", showAmount(r.Key, *r.Have))
}

func showWhy(why events.Why) string {
	if why.Findings == nil {
		return words(why.State, why.Outcome)
	}
	lines := []string{showVerdict(why.Explanation), words(why.Eligible, "of", why.Nodes, "nodes eligible; more nodes help:", why.MoreNodesHelp)}
	for _, r := range why.Reasons {
		lines = append(lines, words(r.Nodes, "fail", r.Code, r.Key, fmt.Sprintf("(%d only)", r.Only)))
	}
	if r := why.Reservation; r != nil {
		lines = append(lines, words("reserves:", showReservation(r.Reservation), when(r.ExpectedStart != 0, "starts at", r.ExpectedStart)))
	}
	if why.Preemption != nil {
		lines = append(lines, words("preemption:", why.Preemption.Prospect))
	}
	for _, o := range why.InTheWay {
		lines = append(lines, words("in the way:", o.User, showResources(o.Used)))
	}
	return strings.Join(lines, "\n")
}

// countKinds counts decisions by kind, and vetoes by verdict too.
func countKinds(steps [][]events.Decision) string {
	var kinds []string
	counts := map[string]int{}
	for _, d := range slices.Concat(steps...) {
		kind := string(d.Fact.Kind())
		if warning, ok := d.Fact.(*events.Preempting); ok {
			kind = words(kind, "of", warning.Request)
		}
		if veto, ok := d.Fact.(*events.Vetoed); ok {
			kind = words(kind, veto.Verdict)
		}
		if counts[kind]++; counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	return each(kinds, ", ", func(kind string) string { return words(counts[kind], kind) })
}

func showQueues(queues []events.QueueView, partition string) string {
	queues = slices.DeleteFunc(queues, func(q events.QueueView) bool { return q.Partition != partition || q.Queue == events.RootQueue })
	return each(queues, "\n", func(q events.QueueView) string {
		return words(q.Queue, when(!q.Access, "(no access)"), "guarantee", showResources(q.Guarantee), "max", showResources(q.Max),
			when(q.Running > 0, "used", showResources(q.Used)), when(q.Pending > 0, "pending", q.Pending))
	})
}

func showNodes(nodes iter.Seq[events.NodeView]) string {
	return each(slices.Collect(nodes), "\n", func(n events.NodeView) string {
		return words(showNode(n.NodeDescription), when(n.Lost, "lost"), "used", showResources(n.Used), "free", showResources(n.Free),
			when(len(n.Overcommitted) > 0, "overcommitted", showResources(n.Overcommitted)), when(len(n.Devices) > 0, "devices", n.Devices))
	})
}

func showRequests(requests iter.Seq2[uint64, events.RequestView]) string {
	var out strings.Builder
	for _, r := range requests {
		fmt.Fprintln(&out, words(r.Request, "in", r.Queue, "running", r.Running, when(r.Pending > 0, "pending", r.Pending, r.Verdict)))
	}
	return out.String()
}
