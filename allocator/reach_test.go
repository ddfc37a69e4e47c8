package allocator_test

import (
	"fmt"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/test/workload"
)

// kindWhy stands for the answers to why, among the kinds of decision.
const kindWhy events.Kind = "why"

var everyRule = map[events.Kind][]string{
	events.KindVetoed: {
		"never_fits", "limit", "delayed", "no_room", "preempting", "more nodes help: false", "more nodes help: true",
		"queue_max", "user_limit", "app_limit", "strict_order", "gang", "headroom is reserved",
		"partition", "dedicated", "constraint", "maintenance", "spread", "same", "insufficient", "reserved", "locality", "borrow_wait",
	},
	events.KindRejected: {
		"malformed", "unknown_key", "invalid", "too_large", "bad_subject", "not_found", "forbidden", "conflict", "queue_limit",
	},
	events.KindFinished:   {"cancelled", "timed_out", "failed", "lost", "preempted", "completed"},
	events.KindReleased:   {"completed", "released", "cancelled", "lost", "preempted", "overran: true"},
	events.KindAllocated:  {"borrowed: true", "devices: 1", "devices: 2", "in a gang: true", "on another's reserved node"},
	events.KindNodeLost:   {"none", "cordon", "drain", "remove"},
	events.KindPreempting: {"preemption", "drain", "max_run", "grace: false", "grace: true"},
	events.KindStalled:    {"true", "false"},
	events.KindReserved: {
		"held: false, nodes: 0", "held: false, nodes: 1", "held: false, nodes: 2", "held: true, nodes: 1", "held: true, nodes: 2", "moved: true",
	},
	kindWhy: {
		"planned", "far_back", "never_fits", "limit", "over_guarantee", "nothing_to_take", "not_enough", "already_ending",
		"start is known: true", "start is known: false", "reserved by others: true",
	},

	events.KindUpdated: {""}, events.KindDropped: {""}, events.KindDuplicate: {""}, events.KindVetoCleared: {""},
	events.KindNodeChanged: {""}, events.KindConfigured: {""}, events.KindMarked: {""},
	events.KindUnreserved: {""}, events.KindPriced: {""}, events.KindOpened: {""}, events.KindClockShifted: {""},
}

// The properties prove nothing about a rule that no random log reaches.
func TestRandomLogsReachEveryRule(t *testing.T) {
	t.Parallel()
	reached := coverage{}
	for seed := uint64(1); seed <= 200; seed++ {
		a := allocator.New()
		workload.Generate(seed, func(in events.Input) []events.Decision { return reached.step(a, in) })
	}
	for kind, features := range everyRule {
		for _, feature := range features {
			if times := reached[[2]string{string(kind), feature}]; times < 5 {
				t.Errorf("%s %s comes up only %d times", kind, feature, times)
			}
		}
	}
}

// coverage counts features, by kind.
type coverage map[[2]string]int

func (c coverage) add(kind events.Kind, features ...string) {
	for _, feature := range features {
		c[[2]string{string(kind), feature}]++
	}
}

// step decides an input, and counts what it reaches.
func (c coverage) step(a *allocator.Allocator, in events.Input) []events.Decision {
	step := a.Step(in)
	for _, d := range step {
		c.add(d.Fact.Kind(), featuresOf(d)...)
		if f, granted := d.Fact.(*events.Allocated); granted {
			if n, _, _ := a.Node(f.Node); n.ReservedFor != "" && n.ReservedFor != f.Request {
				c.add(events.KindAllocated, "on another's reserved node")
			}
		}
	}
	if in.Seq%4 == 0 {
		for _, id := range waitingIn(a) {
			why, _ := a.Why(id)
			c.add(kindWhy, featuresOfWhy(why)...)
		}
	}
	return step
}

func featuresOf(d events.Decision) []string {
	switch f := d.Fact.(type) {
	case *events.Vetoed:
		return featuresOfVeto(f)
	case *events.Rejected:
		return []string{string(f.Code)}
	case *events.Finished:
		return []string{string(f.Outcome)}
	case *events.Released:
		return []string{string(f.Reason), fmt.Sprint("overran: ", f.Overran)}
	case *events.Allocated:
		return []string{fmt.Sprint("borrowed: ", f.Borrowed), fmt.Sprint("devices: ", len(f.GPUs)), fmt.Sprint("in a gang: ", f.Rank != nil)}
	case *events.NodeLost:
		return []string{string(f.Maintenance)}
	case *events.Preempting:
		return []string{string(f.Reason), fmt.Sprint("grace: ", f.Deadline > d.Time)}
	case *events.Stalled:
		return []string{fmt.Sprint(f.Stalled)}
	case *events.Reserved:
		return []string{fmt.Sprint("held: ", f.Held, ", nodes: ", len(f.Nodes)), fmt.Sprint("moved: ", f.Seniority < d.N)}
	}
	return []string{""}
}

func featuresOfVeto(f *events.Vetoed) []string {
	features := []string{string(f.Verdict), fmt.Sprint("more nodes help: ", f.MoreNodesHelp)}
	for _, limit := range f.Limits {
		if features = append(features, string(limit.Code)); limit.Reserved != nil {
			features = append(features, "headroom is reserved")
		}
	}
	for _, reason := range f.Reasons {
		features = append(features, string(reason.Code))
	}
	return features
}

func featuresOfWhy(why events.Why) []string {
	features := []string{fmt.Sprint("reserved by others: ", len(why.ReservedBy) > 0)}
	if why.Reservation != nil {
		features = append(features, fmt.Sprint("start is known: ", why.Reservation.ExpectedStart != 0))
	}
	if why.Preemption != nil {
		features = append(features, string(why.Preemption.Prospect))
	}
	return features
}
