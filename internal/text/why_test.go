package text

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/events"
)

const (
	now = events.Time(50_000)
	gib = int(events.GiB)
)

// waiting is joe/web, which has waited 42s for one allocation.
func waiting(verdict events.Verdict, findings events.Findings, changes ...func(*events.Why)) events.Why {
	why := events.Why{State: events.PhaseWaiting, WaitingSince: now - 42_300, Explanation: events.Explanation{
		Request: "joe/web", Queue: "root.default", Partition: "default", Pending: 1, Verdict: verdict, Findings: &findings,
		Resources: events.Resources{events.CPU: 2 * events.Unit, events.Memory: 8 * events.GiB},
	}}
	for _, change := range changes {
		change(&why)
	}
	return why
}

func constrained(constraints ...events.Constraint) func(*events.Why) {
	return func(w *events.Why) { w.Constraints = constraints }
}

func lacks(resource string, have, need int) events.Reason {
	return events.Reason{Code: events.CheckInsufficient, Key: resource, Have: new(events.Whole(have)), Need: new(events.Whole(need))}
}

func nearest(reasons ...events.Reason) *events.Nearest {
	return &events.Nearest{Node: "n7", Reasons: reasons}
}

func failing(code events.Check, key string, nodes, eligible int) events.ReasonCount {
	return events.ReasonCount{Code: code, Key: key, Nodes: nodes, Eligible: eligible}
}

func limited(code events.LimitCode, key string, used, need, limit int) []events.Limit {
	return []events.Limit{{Code: code, Queue: "root.ml", Key: key, Used: events.Whole(used), Need: events.Whole(need), Limit: events.Whole(limit)}}
}

var whyCases = []struct {
	name string
	why  events.Why
	want string
}{
	{"every node is accounted for", waiting(events.VerdictNoRoom, events.Findings{
		MoreNodesHelp: true, Nodes: 28, Eligible: 20, Nearest: nearest(lacks("memory", 7*gib, 8*gib)),
		Reasons: []events.ReasonCount{
			failing("spread", "rack", 10, 10), failing("dedicated", "", 8, 0), failing("insufficient", "cpu", 6, 6),
			failing("maintenance", "", 3, 3), failing("insufficient", "memory", 1, 1),
		},
	}, constrained(events.Constraint{Attribute: "rack", Limit: 1})), `
joe/web has waited 42s: no node has room for 1 allocation
  asks      2 cpu, 8 GiB memory, in root.default
  nearest   n7 has 7 GiB memory free and needs 8 GiB
  of 28 nodes, 20 are eligible
    10  already at the limit of 1 for their rack
     6  too little cpu
     3  in maintenance
     1  too little memory
     8  not eligible: dedicated to someone else
`},
	{"kubernetes#130427: lead with the GPU and fold the rest", waiting(events.VerdictNoRoom, events.Findings{
		MoreNodesHelp: true, Nodes: 216, Eligible: 4, Nearest: nearest(lacks("gpu", 1, 2)),
		Reasons: []events.ReasonCount{
			failing("insufficient", "gpu", 216, 4), failing("constraint", "model", 200, 0),
			failing("insufficient", "cpu", 90, 0), failing("partition", "", 12, 0),
		},
	}, constrained(events.Constraint{Attribute: "model", In: events.Values{"A100", "H100"}}), func(w *events.Why) {
		w.Resources = events.Resources{events.GPU: 2 * events.Unit}
		w.InTheWay = []events.Occupant{{User: "bob", Node: "n7", Used: events.Resources{events.GPU: 7 * events.Unit}, Allocations: 3}}
	}), `
joe/web has waited 42s: no node has room for 1 allocation (too little gpu)
  asks      2 gpu, in root.default
  where     model is A100 or H100
  nearest   n7 has 1 gpu free and needs 2
  held by   bob: 7 gpu on n7 (3 allocations)
  of 216 nodes, 4 are eligible
      4  too little gpu
    212  not eligible: model is not A100 or H100 (200 nodes); in another partition (12 nodes)
`},
	{"kubernetes#53465: asked, free and the count are each labelled", waiting(events.VerdictNoRoom, events.Findings{
		MoreNodesHelp: true, Nodes: 4, Eligible: 4, Nearest: nearest(lacks("cpu", 0, 1)),
		Reasons: []events.ReasonCount{failing("insufficient", "cpu", 4, 4)},
	}, func(w *events.Why) {
		w.Resources, w.Pending, w.Running = events.Resources{events.CPU: events.Unit}, 3, 5
	}), `
joe/web has waited 42s: no node has room for 3 allocations (too little cpu)
  asks      1 cpu each, in root.default
  running   5 allocations already
  nearest   n7 has 0 cpu free and needs 1
  of 4 nodes, 4 are eligible
    4  too little cpu
`},
	{"volcano#3709: queue, resource, used and limit", waiting(events.VerdictLimit, events.Findings{
		Nodes: 9, Eligible: 9, Nearest: nearest(), Limits: limited("queue_max", "gpu", 4, 1, 4),
		Reasons: []events.ReasonCount{failing("insufficient", "cpu", 2, 2)},
	}, func(w *events.Why) {
		w.Queue, w.Resources = "root.ml.train", events.Resources{events.CPU: 500, events.GPU: events.Unit}
		w.InTheWay = []events.Occupant{{User: "ann", Queue: "root.ml", Used: events.Resources{events.GPU: 4 * events.Unit}, Allocations: 1}}
	}), `
joe/web has waited 42s: it would take root.ml past its max of gpu
  asks      0.5 cpu, 1 gpu, in root.ml.train
  limit     root.ml uses 4 gpu, this needs 1 more, and its max is 4
  nearest   n7 has room for it
  held by   ann: 4 gpu in root.ml (1 allocation)
  more nodes would not help: the limit holds however large the cluster grows
`},
	{"no nodes", waiting(events.VerdictNeverFits, events.Findings{MoreNodesHelp: true, Limits: limited("queue_max", "cpu", 0, 2, 0)}), `
joe/web has waited 42s: it can never fit, as the cluster has no nodes
  asks      2 cpu, 8 GiB memory, in root.default
  it stays queued, and starts when a node that can hold it joins
`},
	{"soft waits", waiting(events.VerdictDelayed, events.Findings{
		MoreNodesHelp: true, Nodes: 5, Eligible: 5, Nearest: nearest(events.Reason{Code: "locality"}),
		Reasons: []events.ReasonCount{failing("locality", "", 3, 3), failing("borrow_wait", "", 1, 1), failing("reserved", "", 1, 1)},
	}, func(w *events.Why) { w.SoftWaitEnds = now + 1500 }), `
joe/web has waited 42s: there is room, but it is holding out for the nodes that it prefers
  asks      2 cpu, 8 GiB memory, in root.default
  nearest   n7 is not among those that it prefers
  next      it may use more nodes in 2s
  of 5 nodes, 5 are eligible
    3  not among those that it prefers
    1  in a shared partition, and not yet open to borrowing
    1  reserved for another request
`},
	{"running", events.Why{Explanation: events.Explanation{Request: "joe/web", Queue: "root.a"}, State: events.PhaseRunning, Running: 2}, `
joe/web is not waiting: it has 2 allocations running, in root.a
`},
	{"finished", events.Why{Explanation: events.Explanation{Request: "joe/web"}, State: events.PhaseFinished, Outcome: events.OutcomeTimedOut}, `
joe/web is not waiting: it has finished (timed out)
`},
}

func TestWhy(t *testing.T) {
	for _, c := range whyCases {
		t.Run(c.name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, "\n"+Why(c.why, now)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWhyNamesEachCause(t *testing.T) {
	limit := func(limits []events.Limit) events.Why {
		return waiting(events.VerdictLimit, events.Findings{MoreNodesHelp: true, Nodes: 1, Eligible: 1, Limits: limits})
	}
	near := func(r events.Reason, constraints ...events.Constraint) events.Why {
		return waiting(events.VerdictNoRoom, events.Findings{Nodes: 1, Nearest: nearest(r)}, constrained(constraints...))
	}
	strict := limited("strict_order", "", 0, 0, 0)
	strict[0].Behind = "ann/big"
	gang := func(w *events.Why) { w.Gang, w.Pending = true, 5 }
	fraction := lacks("gpu", 0, 0)
	*fraction.Need = events.Quantity(500).Number("gpu")
	for want, why := range map[string]events.Why{
		"joe uses 6 GiB memory, this needs 8 GiB more, and the user limit in root.ml is 10 GiB": limit(limited("user_limit", "memory", 6*gib, 8*gib, 10*gib)),
		"root.ml has 3 of its apps running, this needs 1 more, and it allows 3":                 limit(limited("app_limit", "", 3, 1, 3)),
		"nothing in root.ml may start before ann/big":                                           limit(strict),
		"needs 5 at once and there is room for 3, so it is 2 short":                             limit(limited("gang", "", 0, 5, 3)),
		"uses 1, this needs 2 more, and its later code is 2":                                    limit(limited("later_code", "", 1, 2, 2)),
		"more nodes would help":                          limit(limited("queue_max", "cpu", 1, 2, 2)),
		"it asks more cpu than the max of root.ml":       waiting(events.VerdictNeverFits, events.Findings{Nodes: 1, Eligible: 1, Limits: limited("queue_max", "cpu", 0, 2, 0)}),
		"never fit, as no node is eligible":              waiting(events.VerdictNeverFits, events.Findings{Nodes: 1}),
		"could not hold its whole gang":                  waiting(events.VerdictNeverFits, events.Findings{Nodes: 1, Eligible: 1}, gang),
		"no room for its whole gang":                     waiting(events.VerdictNoRoom, events.Findings{}, gang),
		"room is being cleared for 1 allocation":         waiting(events.VerdictPreempting, events.Findings{}),
		"before it borrows":                              waiting(events.VerdictDelayed, events.Findings{}),
		"42s: 1 allocation queued":                       waiting(events.VerdictQueued, events.Findings{}, func(w *events.Why) { w.Findings = nil }),
		"needs 0.5 on one device":                        near(fraction),
		"8 GiB memory free and needs 8 GiB, 1 MiB more":  near(lacks("memory", 8*gib, 8*gib+1<<20)),
		"n7 is already at the limit of 2 for its rack":   near(events.Reason{Code: "spread", Key: "rack"}, events.Constraint{Attribute: "rack", Limit: 2}),
		"n7 is ruled out: no rack attribute":             near(events.Reason{Code: "constraint", Key: "rack"}, events.Constraint{Attribute: "rack", Limit: 2}),
		`n7 is ruled out: os is a, b, c, d, e or 2 more`: near(events.Reason{Code: "constraint", Key: "os"}, events.Constraint{Attribute: "os", NotIn: events.Values{"a", "b", "c", "d", "e", "f", "g"}}),
	} {
		wantText(t, Why(why, now), want)
	}
}

// AURORA-1148: every shortage is named, and how few hosts are eligible.
func TestWhyItNeverFits(t *testing.T) {
	why := waiting(events.VerdictNeverFits, events.Findings{
		MoreNodesHelp: true, Nodes: 50, Eligible: 2,
		Nearest: nearest(lacks("cpu", 1, 2), lacks("memory", 4*gib, 8*gib), lacks("disk", gib/2, 100*gib)),
		Reasons: []events.ReasonCount{
			failing("constraint", "dedicated", 48, 0), failing("insufficient", "cpu", 9, 2),
			failing("insufficient", "disk", 2, 2), failing("insufficient", "memory", 2, 2),
		},
	}, constrained(events.Constraint{Attribute: "dedicated", In: events.Values{"joe/db"}}))
	why.Resources[events.Disk] = 100 * events.GiB
	why.TooSmall = map[string]int{events.CPU: 2, events.Memory: 2, events.Disk: 2}
	reasons := why.Nearest.Reasons
	for i, total := range []int{1, 6 * gib, gib / 2} {
		reasons[i].Total = new(events.Whole(total))
	}
	const want = `joe/web has waited 42s: it can never fit, as no eligible node is big enough (too little cpu, memory and disk)
  asks      2 cpu, 8 GiB memory, 100 GiB disk, in root.default
  where     dedicated is joe/db
  nearest   n7 has 1 cpu in all and needs 2
            n7 has 6 GiB memory in all and needs 8 GiB
            n7 has 512 MiB disk in all and needs 100 GiB
  of 50 nodes, 2 are eligible
     2  too little cpu, even when empty
     2  too little disk, even when empty
     2  too little memory, even when empty
        (a node counts under each check that it fails)
    48  not eligible: dedicated is not joe/db
  waiting will not help, but more nodes would, if they can hold it
`
	if diff := cmp.Diff(want, Why(why, now)); diff != "" {
		t.Error(diff)
	}

	// A resource that the node would have enough of when empty is not blamed.
	reasons[0].Total, reasons[2].Total = nil, nil
	why.TooSmall = map[string]int{events.Memory: 2}
	got := Why(why, now)
	wantText(t, got, "is big enough (too little memory)\n")
	wantText(t, got, "nearest   n7 has 6 GiB memory in all and needs 8 GiB\n  of 50")
	wantText(t, got, "2 are eligible\n     2  too little memory, even when empty\n    48")

	// A veto does not count the nodes that are too small, and its counts of what is in use are left out.
	why.TooSmall = nil
	got = Why(why, now)
	wantText(t, got, "is big enough (too little memory)\n")
	wantText(t, got, "2 are eligible\n    48")
}

func TestWhyUnderContention(t *testing.T) {
	with := func(change func(*events.Why)) events.Why {
		return waiting(events.VerdictNoRoom, events.Findings{MoreNodesHelp: true, Nodes: 1, Eligible: 1}, change)
	}
	outlook := func(o events.PreemptionOutlook) events.Why { return with(func(w *events.Why) { w.Preemption = &o }) }
	own := func(v events.ReservationView) events.Why { return with(func(w *events.Why) { w.Reservation = &v }) }
	eight := events.Reservation{Nodes: []string{"a", "b", "c", "d", "e", "f", "g", "h"}}
	for want, why := range map[string]events.Why{
		"room on a, b, c, d, e and 35 more, for the last 10s":        own(events.ReservationView{Reservation: eight, NodeCount: 40, Since: now - 10_000}),
		"reserved  headroom under a queue's max":                     own(events.ReservationView{}),
		"will stop 2 allocations for it in 3s":                       outlook(events.PreemptionOutlook{Prospect: events.ProspectPlanned, At: now + 2500, Victims: 2}),
		"it may take room that is reserved for others at any moment": outlook(events.PreemptionOutlook{Prospect: events.ProspectPlanned}),
		"another queue is waiting for its share":                     outlook(events.PreemptionOutlook{Prospect: events.ProspectWouldOwe}),
		"another request's turn is in its way":                       outlook(events.PreemptionOutlook{Prospect: events.ProspectBehindTurn}),
		"cannot help: it would not fit even if":                      outlook(events.PreemptionOutlook{Prospect: events.ProspectNotEnough}),
		"its max is 4; 3 of that use is reserved for others": with(func(w *events.Why) {
			w.Limits = limited("queue_max", "cpu", 4, 1, 4)
			w.Limits[0].Reserved = new(events.Whole(3))
		}),
	} {
		wantText(t, Why(why, now), want)
	}
}

// On a quiet cluster, the reader's clock is ahead of the log's.
func TestAnAnswerCountsFromOneMoment(t *testing.T) {
	const start = now + 24*3_600_000 + 11*60_000
	reply := &events.WhyReply{
		Why: waiting(events.VerdictNoRoom, events.Findings{}, func(w *events.Why) {
			w.ExpectedStart, w.Forecast = start, &events.Forecast{AsOf: now, RunCounts: events.RunCounts{Guesses: 1}}
		}),
		Fixes: &events.Fixes{Fixes: []events.Fix{{Text: "wait: as of the last input", ExpectedStart: start}}},
	}
	for at, want := range map[events.Time]string{
		now:            " in 1d, ",
		start - 90_000: " in 1m30s, ",
		start:          " at any moment, ",
		start + 5000:   ": it was expected to start 5s ago, but other work is taking longer",
	} {
		wantText(t, Why(reply.Why, at), want)
		wantText(t, Fixes(reply, at), want)
		wantText(t, ExpectedStart(&reply.Why, at), want)
	}
}

func TestARunIsToldThatItMayBePreempted(t *testing.T) {
	why := events.Why{ExpectedStart: now + 60_000, Forecast: &events.Forecast{Preemptible: true}}
	wantText(t, ExpectedStart(&why, now), "expected to start in 1m; it starts beyond its queue's guarantee, so it may be preempted")
}

func TestATurnThatWillBeLostIsNotPromised(t *testing.T) {
	why := waiting(events.VerdictNoRoom, events.Findings{}, func(w *events.Why) {
		w.Reservation = &events.ReservationView{Reservation: events.Reservation{Turn: true}}
		w.Preemption = &events.PreemptionOutlook{Prospect: events.ProspectOverGuarantee, Turn: &events.TurnOutlook{}}
		w.ExpectedStart, w.Forecast = now+60_000, &events.Forecast{Preemptible: true}
	})
	wantText(t, Why(why, now), "has come, but it is expected to lose it before it starts")
}

func TestAPreemptionWithNoForecastIsHedged(t *testing.T) {
	why := waiting(events.VerdictNoRoom, events.Findings{}, func(w *events.Why) {
		w.Preemption = &events.PreemptionOutlook{Prospect: events.ProspectPlanned, At: now + 3000, Victims: 1}
		w.Forecast = &events.Forecast{NoStart: events.NoStartBusy}
	})
	wantText(t, Why(why, now), "for it in 3s, unless other requests go first")
}

func TestWhyNamesACheckThatItDoesNotKnow(t *testing.T) {
	why := events.Why{State: events.PhaseWaiting, Explanation: events.Explanation{
		Request: "ann/a", Queue: "root.a", Pending: 1, Verdict: events.VerdictNeverFits,
		Findings: &events.Findings{
			Nodes: 1, Nearest: &events.Nearest{Node: "n1", Reasons: []events.Reason{{Code: "min_priority"}}},
			Reasons: []events.ReasonCount{{Code: "min_priority", Nodes: 1, Only: 1}},
		},
	}}
	got := Why(why, 0)
	for _, want := range []string{"n1 is ruled out by the check min_priority\n", "not eligible: ruled out by the check min_priority\n"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}
