package audit

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/checker"
)

// checkerState converts an image for the checker, which does not import the allocator's types.
func checkerState(image *state.Image) checker.State {
	h := image.Header
	s := checker.State{Input: h.Seq, N: h.N, Time: h.Now, Config: h.Config, Rules: h.Rules, Bookings: h.Bookings}
	for _, n := range image.Nodes {
		if n.Live && n.Description != nil {
			s.Nodes = append(s.Nodes, *n.Description)
		}
	}
	for i := range image.Requests {
		s.Requests = append(s.Requests, checkerRequest(&image.Requests[i]))
	}
	for _, a := range image.Allocations {
		s.Allocations = append(s.Allocations, checkerAllocation(a, h.Rules))
	}
	for _, e := range image.Ended {
		s.Ended = append(s.Ended, checker.Ended{Request: e.Request, Outcome: e.Outcome, At: e.At})
	}
	return s
}

func checkerRequest(r *state.RequestImage) checker.Request {
	p := r.Progress
	request := checker.Request{
		Accepted: r.Accepted, Born: p.Born, AppBorn: r.AppBorn, WaitingSince: p.WaitingSince,
		Granted: p.Granted, Ended: int(p.Ended), Vetoed: p.Veto != state.Veto{}, Spoilt: p.Outcome != events.OutcomeCompleted,
		LeastRun: p.LeastRun, EarnsTurns: p.EarnsTurns, Cancelling: p.Cancelling,
		Protection: checker.Protection{Since: p.Protection.Since, Until: p.Protection.Until, Allocation: r.Accepted.Request.Allocation(p.Protection.K)},
		Started:    int(p.Next), Done: int(p.Done), Dropped: int(p.Dropped), FailedIndexes: r.FailedIndexes, Mishaps: map[string]*checker.Mishap{},
	}
	for _, v := range r.Claims {
		request.Claims = append(request.Claims, checker.Claim{Reserved: v.Reserved, Stalled: v.Stalled})
	}
	for _, t := range r.PutBack {
		request.PutBack = append(request.PutBack, checkerTask(t, -1))
	}
	for _, m := range r.Mishaps {
		request.Mishaps[m.Node] = &checker.Mishap{Strikes: m.Strikes, StruckAt: m.StruckAt, KeptOff: m.KeptOff, Until: m.Until, FailedToStart: m.FailedStart != nil}
	}
	return request
}

func checkerAllocation(a state.AllocationImage, rules int) checker.Allocation {
	if rules == 1 {
		a.Index = a.Rank
	}
	return checker.Allocation{
		ID: a.Request.Allocation(a.K), Request: a.Request, Node: a.Node, GPUs: a.GPUs, Started: a.Started,
		Stopping: a.Stopping, Deadline: a.Deadline, Index: a.Index, Task: checkerTask(a.Earlier, a.Index),
	}
}

// checkerTask converts the past of an index, which is nil if it has none.
func checkerTask(t *state.Task, index int) checker.Task {
	if t == nil {
		return checker.Task{Index: index}
	}
	return checker.Task{
		Index: t.Index, Attempts: t.Attempts, Retries: t.Retries, FailedStarts: t.FailedStarts,
		Losses: t.Losses, FailedOn: t.FailedOn, AvoidUntil: t.AvoidUntil,
	}
}
