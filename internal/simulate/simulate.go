// Package simulate runs a trace through the real allocator in simulated time,
// and measures how the work fares.
package simulate

import (
	"cmp"
	"maps"
	"math"

	"github.com/tidwall/btree"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

const (
	never = events.Time(math.MaxInt64)
	// reviewGap is how often a server ticks while there is something to review.
	reviewGap = events.Time(1000)
	// maxIdleTicks ends a run that has only ticks left, once that many in a row have decided nothing.
	maxIdleTicks  = 1000
	progressEvery = 128
)

// Options are the settings of one run.
type Options struct {
	// Name labels the config in the result.
	Name string
	// Config replaces every config in the trace. If it is nil, the run starts with the default config and applies the trace's own.
	Config *events.Config
	// User sends the requests that have no sender.
	User string
	// NoEstimates takes the estimate off every request. Run times stay as they are.
	NoEstimates bool
	// ForecastEvery, unless it is 0, asks for the expected start of one in so many of the jobs that wait when they are submitted.
	ForecastEvery int
	// Progress, if set, is called periodically with the number of entries done.
	Progress func(entries int)
}

// simulation acts as the nodes, the users and the clock.
type simulation struct {
	Options
	cluster *allocator.Allocator
	meter   *meter

	forecasts forecasts

	seq           uint64
	now, lastTick events.Time
	traceEnd      events.Time
	idleTicks     int
	arrived       int
	preempts      bool

	// arriving is the entry that is being decided.
	arriving *trace.Entry
	jobs     map[events.RequestID]*job
	running  map[events.AllocationID]*task
	endings  *btree.BTreeG[*task]
	outcomes outcomes
	// claims counts the reservations that stand, which a tick may move or end.
	claims int
}

// Run simulates a trace, whose entries are in order of time, until nothing more
// will happen. It does not change the trace.
func Run(t *trace.Trace, options Options) *Result {
	config := withInstantLoss(cmp.Or(options.Config, &events.Config{}))
	s := &simulation{
		Options: options, cluster: allocator.NewWithConfig(config), meter: newMeter(), lastTick: -reviewGap, preempts: preempts(config),
		jobs: map[events.RequestID]*job{}, running: map[events.AllocationID]*task{},
		traceEnd: t.End, outcomes: awaitedIn(t.Entries),
		endings: btree.NewBTreeGOptions(endsFirst, btree.Options{NoLocks: true}),
	}
	s.cluster.SkipVetoes()
	s.play(t.Entries)
	s.meter.at(t.End)
	for _, j := range s.jobs {
		s.meter.finish(j, neverStarted)
	}
	result := s.meter.result(options.Name, t.Dropped)
	if s.ForecastEvery > 0 {
		result.Forecasts = s.forecasts.figures()
	}
	return result
}

func preempts(c *events.Config) bool { return c.Preemption != nil && c.Preemption.Enabled }

// play sends all inputs in order of time. At equal times, completions come first, then the trace's entries, and then a tick.
func (s *simulation) play(entries []trace.Entry) {
	for {
		ending, arrival, tick := never, never, s.nextTick()
		t, ends := s.endings.Min()
		if ends {
			ending = t.ends
		}
		if len(entries) > 0 {
			arrival = entries[0].At
		}
		if min(ending, arrival) == never && (tick == never || s.idleTicks >= maxIdleTicks) {
			return
		}
		s.now = min(ending, arrival, tick)
		switch s.now {
		case ending:
			s.end(t)
		case arrival:
			s.arrive(&entries[0])
			entries = entries[1:]
		default:
			s.lastTick, s.idleTicks = s.now, s.idleTicks+1
			s.send("", &events.Tick{SpareNodes: true})
		}
	}
}

// nextTick returns when a server would send its next tick. It skips ticks that could only refresh vetoes.
func (s *simulation) nextTick() events.Time {
	due, at := s.cluster.Due(), never
	switch {
	case due.Wait == 0:
	case due.Wait > s.lastTick:
		at = due.Wait
	default:
		at = s.lastTick + reviewGap
	}
	if due.Review && (s.preempts || s.claims > 0) {
		at = min(at, s.lastTick+reviewGap)
	}
	return max(at, s.now)
}

func (s *simulation) arrive(e *trace.Entry) {
	s.arrived++
	if s.Progress != nil && s.arrived%progressEvery == 0 {
		s.Progress(s.arrived)
	}
	s.arriving = e
	switch body := e.Body.(type) {
	case *events.Request:
		s.submit(cmp.Or(e.Sender, s.User), *body)
		return
	case *events.Config:
		if s.Config == nil {
			s.send(e.Sender, withInstantLoss(body))
		}
		return
	case *events.Tick:
		s.lose(e.Lost)
		return
	case *events.Maintenance:
		if body.Mode == events.ModeRemove {
			s.evacuate(e.Sender, body.Node)
		}
	}
	s.send(cmp.Or(e.Sender, s.User), e.Body)
}

func (s *simulation) submit(user string, r events.Request) {
	if s.NoEstimates {
		r.Estimate = 0
	}
	id := events.NewRequestID(user, r.ID)
	var possible bool
	r.After, possible = s.outcomes.settle(user, r.After)
	if !possible {
		s.outcomes.note(id, events.OutcomeSkipped)
		s.meter.drop(&r, skipped)
		return
	}
	isNew := s.jobs[id] == nil
	s.send(user, &r)
	if isNew {
		s.forecast(id)
	}
}

func (s *simulation) send(sender string, body events.Body) {
	s.seq++
	for _, d := range s.cluster.Step(events.Input{Seq: s.seq, Time: s.now, Kind: body.Kind(), Sender: sender, Body: body}) {
		s.idleTicks = 0
		if rejected, ok := d.Fact.(*events.Rejected); !ok {
			s.observe(d.Fact)
		} else if request, ok := body.(*events.Request); ok {
			s.meter.reject(request, rejected)
		}
	}
}

func (s *simulation) observe(fact events.Fact) {
	switch f := fact.(type) {
	case *events.Configured:
		s.preempts = preempts(f.Config)
	case *events.Reserved:
		s.claims++
	case *events.Unreserved:
		s.claims--
	case *events.NodeJoined:
		s.meter.at(s.now).resize(f.Node, f.Resources)
	case *events.NodeChanged:
		if before, live := s.meter.nodes[f.Node]; live && !maps.Equal(before, f.Resources) {
			s.meter.at(s.now).resize(f.Node, f.Resources)
		}
	case *events.NodeLost:
		s.meter.at(s.now).remove(f.Node)
	case *events.Accepted:
		s.jobs[f.Request] = s.meter.at(s.now).accept(f, s.arriving)
		s.outcomes.note(f.Request, "")
	case *events.Unblocked:
		s.meter.at(s.now).unblock(s.jobs[f.Request])
	case *events.Updated:
		j := s.jobs[f.Request]
		j.maxRunning = *cmp.Or(f.MaxRunning, &j.maxRunning)
		s.meter.at(s.now).recount(j, f.Count)
	case *events.Cancelling:
		j := s.jobs[f.Request]
		s.meter.at(s.now).recount(j, j.running+j.ended)
	case *events.Preempting:
		s.warn(f)
	case *events.Dropped:
		j := s.jobs[f.Request]
		s.meter.at(s.now).recount(j, j.count-f.Count)
	case *events.Allocated:
		s.start(f)
	case *events.Released:
		s.stop(f)
	case *events.Finished:
		s.meter.at(s.now).finish(s.jobs[f.Request], unstartedReason(f.Outcome))
		s.outcomes.note(f.Request, f.Outcome)
		delete(s.jobs, f.Request)
	}
}
