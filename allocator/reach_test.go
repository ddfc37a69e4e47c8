package allocator_test

import (
	"fmt"
	"slices"
	"strings"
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
		"no_access", "nodes are down", "blocked", "max_running", "unhealthy", "set_aside", "window", "booked", "failed_here",
	},
	events.KindRejected: {
		"malformed", "unknown_key", "invalid", "too_large", "bad_subject", "not_found", "forbidden", "conflict", "queue_limit",
		"after", "indexes", "max_run", "grace", "max_leaves", "until", "gpus", "overlaps",
	},
	events.KindAccepted:     {"labels: true", "indexes: true", "blocked: true"},
	events.KindUnblocked:    {"by hand: true", "by hand: false"},
	events.KindKeptOff:      {"trial: true", "trial: false"},
	events.KindBookingEnded: {"by hand: true", "by hand: false"},
	events.KindNodeChanged:  {"set aside", "unhealthy", "unhealthy GPUs", "window ahead", "GPUs in maintenance", "maintenance with an end"},
	events.KindFinished:     {"cancelled", "timed_out", "failed", "lost", "preempted", "completed", "skipped", "some indexes failed"},
	events.KindReleased: {
		"completed", "released", "cancelled", "lost", "preempted", "overran: true", "had outrun its expected run: true",
		"retry", "retry of a gang", "retry at its time limit", "requeued at its time limit", "tried elsewhere", "failed to start for good",
		"strikes: 3", "losses: 2", "ended by max_losses", "cancelled after its grace",
	},
	events.KindAllocated: {
		"borrowed: true", "devices: 1", "devices: 2", "in a gang: true", "on another's reserved node",
		"learned run: true", "learned by its app", "lent by a late reservation: true", "protected: true", "attempt: 2",
	},
	events.KindNodeLost:   {"none", "cordon", "drain", "remove"},
	events.KindPreempting: {"preemption", "drain", "max_run", "cancel", "booking", "grace: false", "grace: true"},
	// Between ticks, a reservation yields only to a request that it would owe.
	events.KindYielded:   {"at a tick: true", "at a tick: false"},
	events.KindTurnEnded: {"paid: true"},
	events.KindReserved: {
		"held: false, nodes: 0", "held: false, nodes: 1", "held: false, nodes: 2", "held: true, nodes: 1", "held: true, nodes: 2",
		"moved", "headroom became nodes", "turn: true", "turn given up", "trusts: true", "borrowed", "beside another leaf", "beside a clearing", "one of several", "taken over",
	},
	kindWhy: {
		"planned", "behind_turn", "never_fits", "limit", "over_guarantee", "nothing_to_take", "not_enough", "already_ending",
		"start is known: true", "reserved by others: true", "put behind a queue", "put behind a user", "chain: true",
	},

	events.KindUpdated: {""}, events.KindDropped: {""}, events.KindDuplicate: {""}, events.KindVetoCleared: {""},
	events.KindCancelling: {""}, events.KindBooked: {""}, events.KindBookingBegan: {""}, events.KindConfigured: {""}, events.KindMarked: {""},
	events.KindUnreserved: {""}, events.KindPriced: {""}, events.KindOpened: {""}, events.KindClockShifted: {""},
}

// The properties prove nothing about a rule that no random log reaches.
func TestRandomLogsReachEveryRule(t *testing.T) {
	t.Parallel()
	reached := coverage{}
	for seed := uint64(1); seed <= 500; seed++ {
		w := &watcher{Allocator: allocator.New(), coverage: reached, accepted: map[events.RequestID]*events.Accepted{},
			claims: map[uint64]*events.Reserved{}, ended: map[uint64]*events.Unreserved{}, appRan: map[string]bool{},
			warned: map[events.AllocationID]events.StopReason{}}
		workload.Generate(seed, w.step)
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

// watcher follows one log, for the features that a single decision does not show.
type watcher struct {
	*allocator.Allocator
	coverage
	accepted map[events.RequestID]*events.Accepted
	// These go by seniority.
	claims map[uint64]*events.Reserved
	ended  map[uint64]*events.Unreserved
	// appRan has the apps, with their resources, of which a run has completed.
	appRan   map[string]bool
	warned   map[events.AllocationID]events.StopReason
	previous events.Fact
}

// step decides an input, and counts what it reaches.
func (w *watcher) step(in events.Input) []events.Decision {
	step := w.Step(in)
	for _, d := range step {
		w.add(d.Fact.Kind(), append(featuresOf(d), w.follow(d.Fact)...)...)
		w.add(d.Fact.Kind(), fmt.Sprint("at a tick: ", in.Kind == events.InputTick))
		w.previous = d.Fact
	}
	if in.Seq%4 == 0 {
		for _, id := range waitingIn(w.Allocator) {
			why, _ := w.Why(id)
			w.add(kindWhy, featuresOfWhy(why)...)
		}
	}
	return step
}

func (w *watcher) follow(fact events.Fact) []string {
	switch f := fact.(type) {
	case *events.Accepted:
		w.accepted[f.Request] = f
	case *events.Released:
		if f.Reason == events.ReleaseCompleted && f.ExitCode == 0 && !strings.HasSuffix(string(f.Request), "/"+w.accepted[f.Request].App) {
			w.appRan[w.appOf(f.Request)] = true
		}
		return w.featuresOfRerun(f)
	case *events.Preempting:
		w.warned[f.Allocation] = f.Reason
	case *events.Unreserved:
		w.ended[f.Seniority] = f
		delete(w.claims, f.Seniority)
	case *events.Reserved:
		features := w.featuresOfClaim(f)
		w.claims[f.Seniority] = f
		return features
	case *events.Allocated:
		return w.featuresOfGrant(f)
	}
	return nil
}

func (w *watcher) appOf(id events.RequestID) string {
	r := w.accepted[id]
	return fmt.Sprint(id.User(), r.Queue, r.App, r.Resources)
}

func (w *watcher) featuresOfGrant(f *events.Allocated) []string {
	learned := f.ExpectedRun > 0 && w.accepted[f.Request].Estimate == 0
	features := []string{
		fmt.Sprint("learned run: ", learned), when(learned && w.appRan[w.appOf(f.Request)], "learned by its app"),
	}
	for _, other := range w.claims {
		features = append(features, when(other.Request != f.Request && slices.Contains(other.Nodes, f.Node), "on another's reserved node"))
	}
	return features
}

func (w *watcher) featuresOfRerun(f *events.Released) []string {
	r, warned := w.accepted[f.Request], w.warned[f.Allocation]
	return []string{
		when(f.Retry > 0, "retry"), when(f.Retry > 0 && r.Gang, "retry of a gang"), when(f.Retry > 0 && f.Overran, "retry at its time limit"),
		when(f.Requeued && warned == events.StopMaxRun && r.RequeueAtMaxRun, "requeued at its time limit"),
		when(f.FailedToStart && f.Requeued && f.Retry == 0, "tried elsewhere"), when(f.FailedToStart && !f.Requeued, "failed to start for good"),
		fmt.Sprint("strikes: ", f.Strikes), fmt.Sprint("losses: ", f.Losses), when(f.Losses > 0 && r.Requeue && !f.Requeued, "ended by max_losses"),
		when(f.Reason == events.ReleaseCancelled && warned == events.StopCancel, "cancelled after its grace"),
	}
}

func (w *watcher) featuresOfClaim(f *events.Reserved) (features []string) {
	r, onNode := w.accepted[f.Request], func(node string) bool { return slices.Contains(f.Nodes, node) }
	if before := w.ended[f.Seniority]; before != nil {
		features = append(features, when(len(before.Nodes) > 0 && !slices.Equal(before.Nodes, f.Nodes), "moved"),
			when(len(before.Nodes) == 0 && len(f.Nodes) > 0, "headroom became nodes"), when(before.Turn && !f.Turn, "turn given up"))
	}
	if gone, follows := w.previous.(*events.Unreserved); follows {
		features = append(features, when(!f.Held && gone.Request != f.Request && slices.ContainsFunc(gone.Nodes, onNode), "taken over"))
	}
	if len(f.Nodes) > 0 {
		n, _, _ := w.Node(f.Nodes[0])
		features = append(features, when(n.Partition != r.Partition, "borrowed"))
	}
	for _, other := range w.claims {
		beside := slices.ContainsFunc(other.Nodes, onNode)
		features = append(features, when(other.Request == f.Request, "one of several"), when(beside && other.Held, "beside a clearing"),
			when(beside && !other.Held && !f.Held, "beside another leaf"))
	}
	return features
}

func featuresOf(d events.Decision) []string {
	switch f := d.Fact.(type) {
	case *events.Vetoed:
		return featuresOfVeto(f)
	case *events.Rejected:
		return append(strings.FieldsFunc(f.Message, func(c rune) bool { return strings.ContainsRune(" :[", c) }), string(f.Code))
	case *events.Accepted:
		return []string{fmt.Sprint("labels: ", f.Labels != nil), fmt.Sprint("indexes: ", f.Indexes != ""), fmt.Sprint("blocked: ", f.Blocked)}
	case *events.Unblocked:
		return []string{fmt.Sprint("by hand: ", f.By != "")}
	case *events.KeptOff:
		return []string{fmt.Sprint("trial: ", f.Trial)}
	case *events.BookingEnded:
		return []string{fmt.Sprint("by hand: ", f.By != "")}
	case *events.NodeChanged:
		return featuresOfNode(f.NodeDescription)
	case *events.Finished:
		return []string{string(f.Outcome), when(f.Tally != nil && f.Tally.Failed > 0, "some indexes failed")}
	case *events.Released:
		return []string{string(f.Reason), fmt.Sprint("overran: ", f.Overran), fmt.Sprint("had outrun its expected run: ", f.LeastRun > 0)}
	case *events.Allocated:
		return []string{
			fmt.Sprint("borrowed: ", f.Borrowed), fmt.Sprint("devices: ", len(f.GPUs)), fmt.Sprint("in a gang: ", f.Rank != nil),
			fmt.Sprint("lent by a late reservation: ", f.DueUntil != 0), fmt.Sprint("protected: ", f.ProtectedUntil != 0), fmt.Sprint("attempt: ", f.Attempt),
		}
	case *events.NodeLost:
		return []string{string(f.Maintenance)}
	case *events.Preempting:
		return []string{string(f.Reason), fmt.Sprint("grace: ", f.Deadline > d.Time)}
	case *events.TurnEnded:
		return []string{fmt.Sprint("paid: ", f.Paid > 0)}
	case *events.Reserved:
		return []string{fmt.Sprint("held: ", f.Held, ", nodes: ", len(f.Nodes)), fmt.Sprint("turn: ", f.Turn), fmt.Sprint("trusts: ", f.Trusts)}
	}
	return []string{""}
}

func featuresOfNode(n events.NodeDescription) []string {
	features := []string{when(n.SetAside != nil, "set aside"), when(n.MaintenanceUntil != 0, "maintenance with an end")}
	if n.Unhealthy != nil {
		features = append(features, words("unhealthy", when(len(n.Unhealthy.GPUs) > 0, "GPUs")))
	}
	for _, w := range n.Windows {
		features = append(features, when(w.Begun, "GPUs in maintenance"), when(!w.Begun, "window ahead"))
	}
	return features
}

func featuresOfVeto(f *events.Vetoed) []string {
	features := []string{string(f.Verdict), fmt.Sprint("more nodes help: ", f.MoreNodesHelp), when(f.DownCount > 0, "nodes are down")}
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
	features := []string{fmt.Sprint("reserved by others: ", len(why.ReservedBy) > 0), fmt.Sprint("chain: ", why.Chain != nil)}
	if behind := why.PutBehind; behind != nil {
		features = append(features, when(behind.Own.User == "", "put behind a queue"), when(behind.Own.User != "", "put behind a user"))
	}
	if why.Reservation != nil {
		features = append(features, fmt.Sprint("start is known: ", why.Reservation.ExpectedStart != 0))
	}
	if why.Preemption != nil {
		features = append(features, string(why.Preemption.Prospect))
	}
	return features
}
