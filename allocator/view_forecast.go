package allocator

import (
	"container/heap"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Future is what would happen if all work ended when it is expected to, and nothing new arrived. It runs a clone forward
// by the real rules, only as far as it is asked to, and one run answers for all the requests that wait.
//
// The clone learns run times from the ends that rest on estimates or on learned times, as the cluster would. It learns nothing from a guess.
type Future struct {
	rehearsal
	from Position
	// firstChange is when the clone first decided anything, or 0.
	firstChange events.Time
	ends        likelyEnds
	ended       events.RunCounts
	answers     map[events.RequestID]answer
	preemption  preemptionLog
}

type answer struct {
	start    events.Time
	forecast events.Forecast
}

// Future takes over a clone, which must not be used for anything else afterwards.
func (a *Allocator) Future() *Future {
	f := &Future{rehearsal: a.rehearse(), from: a.Position(), answers: map[events.RequestID]answer{}, preemption: newPreemptionLog(a.s)}
	for request := range a.s.Requests() {
		for id := range a.s.OfRequest(a.s.Request(request)) {
			if end, ends := f.endOfRunning(id); ends {
				f.ends = append(f.ends, end)
			}
		}
	}
	heap.Init(&f.ends)
	return f
}

// From returns the position at which the future begins.
func (f *Future) From() Position { return f.from }

// HoldsAt reports whether the future is also that of a later position: nothing has been decided since, or was expected to be.
func (f *Future) HoldsAt(p Position) bool {
	return p == f.from || p.N == f.from.N && p.Time >= f.from.Time && p.Time < f.firstChange
}

// StartOf returns when a waiting request's next allocation is expected to start, or 0, and what that rests on. If
// outOfTime returns true between two steps, it answers [events.NoStartBusy], and a later call goes on from there.
// To a future, a request that never fits is merely blocked, so look at its verdict first.
func (f *Future) StartOf(id events.RequestID, outOfTime func() bool) (events.Time, *events.Forecast) {
	for {
		found, known := f.answers[id]
		switch {
		case known:
			return found.start, &found.forecast
		case f.a.s.Request(f.a.s.FindRequest(id)).Waiting() == 0:
			return f.noStart(events.NoStartBusy) // the asker saw it wait at an earlier moment than this future's
		case f.isSpent():
			return f.noStart(events.NoStartTooFar)
		case outOfTime():
			return f.noStart(events.NoStartBusy)
		case !f.advance():
			return f.noStart(events.NoStartBlocked)
		}
	}
}

func (f *Future) noStart(why events.NoStart) (events.Time, *events.Forecast) {
	return 0, &events.Forecast{AsOf: f.from.Time, NoStart: why}
}

// advance sends the next input, and returns false if there is none.
func (f *Future) advance() bool {
	_, sent := f.advanceBefore(state.Never)
	return sent
}

// advanceBefore sends the next input if it comes before a time, and returns its decisions. At equal times, work ends before a tick.
func (f *Future) advanceBefore(until events.Time) (decisions []events.Decision, sent bool) {
	s := f.a.s
	for len(f.ends) > 0 && s.Allocation(f.ends[0].id).Born != f.ends[0].born {
		heap.Pop(&f.ends) // it was stopped first
	}
	switch tick := f.nextTick(); {
	case len(f.ends) > 0 && f.ends[0].at <= tick && f.ends[0].at < until:
		decisions = f.complete(heap.Pop(&f.ends).(likelyEnd))
	case tick < until:
		decisions = f.tick(tick)
	default:
		return nil, false
	}
	f.observe(decisions)
	return decisions, true
}

func (f *Future) complete(end likelyEnd) []events.Decision {
	s := f.a.s
	switch end.basis {
	case events.BasisEstimate:
		f.ended.Estimates++
	case events.BasisLearned:
		f.ended.Learned++
	default:
		f.ended.Guesses++
	}
	allocation := s.Allocation(end.id)
	s.LearnsNothing = end.basis == events.BasisGuess
	return f.send(end.at, s.Node(allocation.Node).Node, &events.Complete{Allocation: s.Request(allocation.Request).ID.Allocation(allocation.K)})
}

func (f *Future) observe(decisions []events.Decision) {
	now := f.a.s.Now
	if f.firstChange == 0 && len(decisions) > 0 {
		f.firstChange = now
	}
	for _, d := range decisions {
		f.preemption.note(f.a.s, d.Fact, f.answers)
		switch fact := d.Fact.(type) {
		case *events.Allocated:
			forecast := events.Forecast{ProtectedUntil: fact.ProtectedUntil}
			if id := f.a.s.FindAllocation(fact.Allocation); id != 0 {
				forecast.Preemptible = fact.ProtectedUntil == 0 && f.a.isOpenToPreemption(id)
				heap.Push(&f.ends, f.endOfStarted(id))
			}
			f.record(fact.Request, now, forecast)
		case *events.Dropped:
			f.record(fact.Request, 0, events.Forecast{NoStart: events.NoStartDropped, DroppedAt: now})
		case *events.Finished:
			if fact.Outcome == events.OutcomeSkipped {
				f.record(fact.Request, 0, events.Forecast{NoStart: events.NoStartSkipped})
			}
		}
	}
}

// isOpenToPreemption reports whether other queues could stop an allocation that is not on a turn.
func (a *Allocator) isOpenToPreemption(id state.AllocationID) bool {
	allocation := a.s.Allocation(id)
	r := a.s.Request(allocation.Request)
	if !a.s.Policy.Preemption.Enabled || !*a.s.Leaf(r).Policy.Preemptible {
		return false
	}
	use, guarantee := rules.Guarantees{State: a.s}.Use(r.Account), &a.s.Entitlement(a.s.Account(r.Account)).Guarantee
	share := resource.Largest(&use, guarantee)
	return a.s.Borrowed(r, a.s.Node(allocation.Node)) || guarantee.IsZero() || share.Num > share.Den
}

// record keeps the first thing that happens to a request.
func (f *Future) record(id events.RequestID, start events.Time, forecast events.Forecast) {
	if _, known := f.answers[id]; !known {
		forecast.AsOf, forecast.RunCounts, forecast.Rough = f.from.Time, f.ended, f.isRough()
		f.answers[id] = answer{start, forecast}
	}
}

// endOfRunning returns false for work that is left to run until its grace is over.
func (f *Future) endOfRunning(id state.AllocationID) (likelyEnd, bool) {
	allocation := f.a.s.Allocation(id)
	at, basis := f.a.unpromptedEnd(*allocation)
	return likelyEnd{at, allocation.Born, id, basis}, allocation.Stopping == "" || basis != events.BasisGuess
}

// unpromptedEnd returns when work would end by itself. Call it on a clone.
func (a *Allocator) unpromptedEnd(allocation state.Allocation) (events.Time, events.RunBasis) {
	allocation.Stopping = ""
	at, basis := a.s.LikelyEnd(&allocation)
	if at == a.s.Now && basis == events.BasisGuess {
		// The work still runs, so this guess has failed. Take the one that the rules will make a millisecond from now.
		a.s.Now++
		at, _ = a.s.LikelyEnd(&allocation)
		a.s.Now--
	}
	return at, basis
}

// endOfStarted keeps to the run that the work was expected to have while it waited, even if that was a guess.
func (f *Future) endOfStarted(id state.AllocationID) likelyEnd {
	s := f.a.s
	end, _ := f.endOfRunning(id)
	if allocation := s.Allocation(id); allocation.ExpectedRun == 0 {
		run, _ := s.ExpectedRun(s.Request(allocation.Request))
		end.at = s.Now.Add(run)
	}
	return end
}

type likelyEnd struct {
	at    events.Time
	born  uint64
	id    state.AllocationID
	basis events.RunBasis
}

// likelyEnds is a heap, with the earliest first, and then the oldest.
type likelyEnds []likelyEnd

func (e likelyEnds) Len() int      { return len(e) }
func (e likelyEnds) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *likelyEnds) Push(end any) { *e = append(*e, end.(likelyEnd)) }

func (e likelyEnds) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].born < e[j].born
}

func (e *likelyEnds) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
