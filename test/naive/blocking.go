package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// dependency is one of a request's after, with the request that it named then.
type dependency struct {
	events.Dependency
	other *request
}

// dependencies returns false if one of them is unknown.
func (a *Allocator) dependencies(sent *events.Request) (all []dependency, known bool) {
	for _, d := range sent.After {
		other, _ := a.find(d.Of(a.sender))
		if other == nil {
			return nil, false
		}
		all = append(all, dependency{events.Dependency{Request: string(other.Request), On: cmp.Or(d.On, events.OnSuccess)}, other})
	}
	return all, true
}

func (d dependency) isUnfinished() bool { return d.other.finishedBy == 0 }

// failedBy returns the decision since which it can no longer come true, or 0.
func (d dependency) failedBy() uint64 {
	if succeeded := d.other.outcome == events.OutcomeCompleted; d.On == events.OnAny || succeeded == (d.On == events.OnSuccess) {
		return 0
	}
	return d.other.finishedBy
}

// doomedBy returns the first dependency that could no longer come true, or "".
func (r *request) doomedBy() events.RequestID {
	since := func(d dependency) uint64 { return max(r.born, d.failedBy()) }
	doomed := filter(r.dependencies, func(d dependency) bool { return d.failedBy() != 0 })
	return events.RequestID(first(sorted(doomed, func(x, y dependency) int { return cmp.Compare(since(x), since(y)) })).Request)
}

func (a *Allocator) mustWait(r *request) bool {
	return r.NotBefore > a.now || slices.ContainsFunc(r.dependencies, dependency.isUnfinished)
}

// nextSettled returns a blocked request that is to be skipped or unblocked, or nil. Those that had a time to wait for come last.
func (a *Allocator) nextSettled() *request {
	settled := filter(a.requests, func(r *request) bool { return r.Blocked && (r.doomedBy() != "" || !a.mustWait(r)) })
	at := func(r *request) events.Time { return max(1, r.NotBefore*events.Time(one(r.doomedBy() == ""))) }
	return first(sorted(settled, func(x, y *request) int { return cmp.Compare(at(x), at(y)) }))
}

func (a *Allocator) endBlocks() {
	for r := a.nextSettled(); r != nil; r = a.nextSettled() {
		if because := r.doomedBy(); because == "" {
			a.unblock(r, "")
		} else {
			a.clearVeto(r)
			r.worsen(events.OutcomeSkipped)
			a.finish(r).Because = because
		}
	}
}

func (a *Allocator) unblock(r *request, by string) {
	r.Blocked, r.arrived, r.waitingSince = false, a.now, a.now
	a.emit(&events.Unblocked{Request: r.Request, By: by})
}

func (a *Allocator) explainBlock(r *request) events.Explanation {
	e, unfinished := r.brief(), filter(r.dependencies, dependency.isUnfinished)
	e.Verdict, e.Pending = events.VerdictBlocked, r.missing()
	e.Findings = &events.Findings{Reasons: []events.ReasonCount{}, Limits: []events.Limit{}}
	e.BlockedBy = &events.BlockedBy{AfterCount: len(unfinished), NotBefore: r.NotBefore * events.Time(one(r.NotBefore > a.now))}
	for _, d := range unfinished[:min(len(unfinished), 8)] {
		e.BlockedBy.After = append(e.BlockedBy.After, d.Dependency)
	}
	return e
}
