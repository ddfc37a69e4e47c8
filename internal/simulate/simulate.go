// Package simulate runs a trace through the real allocator in simulated time,
// and measures how the work fares.
package simulate

import (
	"cmp"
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
	idleTicks     int
	arrived       int
	preempts      bool

	// arriving is the entry that is being decided.
	arriving *trace.Entry
	jobs     map[events.RequestID]*job
	running  map[events.AllocationID]*task
	endings  *btree.BTreeG[*task]
	// claims counts the reservations that stand, which a tick may move or end.
	claims int
}

// Run simulates a trace, whose entries are in order of time, until nothing more
// will happen. It does not change the trace.
func Run(t *trace.Trace, options Options) *Result {
	config := cmp.Or(options.Config, &events.Config{})
	s := &simulation{
		Options: options, cluster: allocator.NewWithConfig(config), meter: newMeter(), lastTick: -reviewGap, preempts: preempts(config),
		jobs: map[events.RequestID]*job{}, running: map[events.AllocationID]*task{},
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
			s.send(t.node, &events.Complete{Allocation: t.id, ExitCode: t.job.run(t.run).ExitCode})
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
		s.submit(cmp.Or(e.Sender, s.User), body)
		return
	case *events.Config:
		if s.Config != nil {
			return
		}
	case *events.Maintenance:
		if body.Mode == events.ModeRemove {
			s.evacuate(e.Sender, body.Node)
		}
	}
	s.send(cmp.Or(e.Sender, s.User), e.Body)
}

func (s *simulation) submit(user string, r *events.Request) {
	if s.NoEstimates {
		r = new(*r)
		r.Estimate = 0
	}
	id := events.NewRequestID(user, r.ID)
	isNew := s.jobs[id] == nil
	s.send(user, r)
	if isNew {
		s.forecast(id)
	}
}

// evacuate stops all work on a node that is about to be removed.
func (s *simulation) evacuate(operator, node string) {
	s.send(operator, &events.Maintenance{Node: node, Mode: events.ModeCordon})
	_, allocations, _ := s.cluster.Node(node)
	for _, a := range allocations {
		s.send(node, &events.Complete{Allocation: a.Allocation, Stopped: true})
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
		s.meter.at(s.now).resize(f.Node, f.Resources)
	case *events.NodeLost:
		s.meter.at(s.now).resize(f.Node, nil)
	case *events.Accepted:
		s.jobs[f.Request] = s.meter.at(s.now).accept(f, s.arriving.Runs)
	case *events.Updated:
		s.meter.at(s.now).recount(s.jobs[f.Request], f.Count)
	case *events.Dropped:
		j := s.jobs[f.Request]
		s.meter.at(s.now).recount(j, j.count-f.Count)
	case *events.Allocated:
		s.start(f)
	case *events.Released:
		s.stop(f)
	case *events.Finished:
		s.meter.at(s.now).finish(s.jobs[f.Request], unstartedReason(f.Outcome))
		delete(s.jobs, f.Request)
	}
}

func (s *simulation) start(f *events.Allocated) {
	j := s.jobs[f.Request]
	t := &task{id: f.Allocation, node: f.Node, job: j, run: j.takeRun()}
	s.running[t.id] = t
	s.forecasts.started(j, s.now)
	s.meter.at(s.now).start(j)
	if lasts := j.run(t.run).Lasts; lasts != trace.Forever {
		t.ends, t.order = s.now.Add(lasts), s.meter.starts
		s.endings.Set(t)
	}
}

// stop discards the allocation's progress: a replacement runs from the start.
func (s *simulation) stop(f *events.Released) {
	t := s.running[f.Allocation]
	delete(s.running, t.id)
	s.endings.Delete(t)
	if f.Requeued {
		t.job.again = append(t.job.again, t.run)
	}
	s.meter.at(s.now).stop(t.job, f)
}
