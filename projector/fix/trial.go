package fix

import (
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// A search is bounded by counted work, not by time, so that the same state always gives the same
// fixes. One unit of work is the cost of cloning one object.
const (
	workBudget = 5_000_000
	minTrials  = 6 // however large the cluster is

	trialWork    = 2000
	decisionWork = 60
	// configWork is charged for each object, since a new config rebuilds all indexes.
	configWork = 4
	// A tick that plans preemption is charged one unit for every so many objects.
	objectsPerTickWork = 8
	// checkWork is charged for each node that an explanation examines.
	checkWork = 1
)

func budgetFor(state *allocator.Allocator) int {
	return max(workBudget, minTrials*(1+configWork)*state.Objects())
}

// result is the outcome of a trial: of sending a draft's inputs to a clone.
type result struct {
	draft   draft
	level   int
	request events.RequestID
	starts  int
	// If the draft turns preemption on, victims counts the allocations stopped for the request, and startsAt is its first start.
	victims  int
	startsAt events.Time
	// lastDeadline is when the last of the victims must be gone.
	lastDeadline events.Time
	// rival is the first other request in the same leaf that started, if any did.
	rival events.RequestID
	// others has the request of each other allocation that started. ahead has those that came before this request's last.
	others, ahead []events.RequestID
	// skipped has the requests that were, because of the draft's inputs.
	skipped []events.RequestID
	// escaped is true if a replacement started where the original had failed, and the draft does not say so.
	escaped bool
	// withLess explains why the request waits if the last change is one level smaller. It has no findings at level 1.
	withLess events.Explanation
	// why is set if the request still waits, and state is the clone.
	why   events.Why
	state *allocator.Allocator
}

// try runs a draft, unless the budget is spent.
func (s *search) try(d draft) (r result, tried bool) {
	if s.spent >= s.budget {
		s.cutShort = true
		return result{}, false
	}
	r = result{draft: d, level: 1, request: s.requestOf(&d), state: s.state.Clone()}
	s.spent += trialWork + s.state.Objects()
	for _, in := range s.inputs(&d) {
		if rejected := s.observe(&r, r.state.Try(r.state.Position().Time, in.sender, in.body)); rejected || r.escaped {
			return result{draft: d, level: 1}, true
		}
	}
	if d.preempts && r.starts == 0 {
		s.awaitPreemption(&r)
	}
	if r.starts < s.why.Pending {
		r.why, _ = r.state.Why(r.request)
	}
	return r, true
}

// observe charges a step's work to the budget, and records in r what the step started.
func (s *search) observe(r *result, decisions []events.Decision) (rejected bool) {
	s.spent += decisionWork * len(decisions)
	for _, d := range decisions {
		switch fact := d.Fact.(type) {
		case *events.Allocated:
			s.noteStart(r, fact)
		case *events.Preempting:
			if fact.For == r.request {
				r.victims, r.lastDeadline = r.victims+1, max(r.lastDeadline, fact.Deadline)
			}
		case *events.Finished:
			if fact.Outcome == events.OutcomeSkipped {
				r.skipped = append(r.skipped, fact.Request)
			}
		case *events.Vetoed:
			if fact.Findings != nil {
				s.spent += checkWork * fact.Nodes
			}
		case *events.Configured:
			s.spent += configWork * s.state.Objects()
		case *events.Rejected:
			return true
		}
	}
	return false
}

func (s *search) noteStart(r *result, start *events.Allocated) {
	if start.Request == r.request {
		r.starts, r.ahead = r.starts+1, r.others
		r.escaped = r.escaped || len(r.draft.edits) > 0 && !r.draft.has(againKnob) && slices.Contains(s.failedOn, start.Node)
		return
	}
	r.others = append(r.others, start.Request)
	if r.rival == "" && start.Queue == s.why.Queue {
		r.rival = start.Request
	}
}

// closerThan reports whether a trial that started nothing made progress: the request has fewer obstacles, or a rival took the new room.
func (r *result) closerThan(before *events.Why) bool {
	if r.starts > 0 || r.why.Findings == nil || r.draft.preempts { // after a wait for preemption, the trial is at another time
		return false
	}
	return r.rival != "" || obstacles(&r.why) < obstacles(before) || r.why.Eligible > before.Eligible ||
		heldByItself(before) || closures(&r.why) < closures(before) ||
		before.Verdict == events.VerdictNeverFits && r.why.Verdict != events.VerdictNeverFits
}

func closures(why *events.Why) (count int) {
	for _, c := range why.Closed {
		count += c.NodeCount
	}
	return count
}

func obstacles(why *events.Why) int {
	if why.Nearest == nil {
		return len(why.Limits) + 1
	}
	return len(why.Limits) + len(why.Nearest.Reasons)
}

// sameChanges reports whether two results changed the same knobs, in any order.
func (r *result) sameChanges(other result) bool {
	return len(r.draft.changes) == len(other.draft.changes) &&
		!slices.ContainsFunc(r.draft.changes, func(c change) bool { return !other.draft.has(c.knob) })
}
