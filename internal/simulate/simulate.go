// Package simulate runs a trace through the real allocator in simulated time,
// and measures how the work fares. [Play] runs it under one config, and
// [Compare] gives the figures of some runs, up to an end that they share.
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
	never         = events.Time(math.MaxInt64)
	progressEvery = 128
)

// Options are the settings of one run.
type Options struct {
	// Name labels the config in the result.
	Name string
	// Config replaces every config in the trace's period. If it is nil, the run starts with the default config and applies the trace's own.
	Config *events.Config
	// User sends the requests that have no sender.
	User string
	// Requests are those to report on one by one.
	Requests []events.RequestID
	// NoEstimates takes the estimate off every request that is submitted. Run times stay as they are.
	NoEstimates bool
	// ForecastEvery, unless it is 0, asks for the expected start of one in so many of the jobs that wait when they are submitted.
	ForecastEvery int
	// Progress, if set, is called periodically with the number of entries done.
	Progress func(entries int)
}

// Run is a simulation that is over.
type Run struct {
	Options
	trace *trace.Trace
	meter *meter
	// jobs has those that are live.
	jobs map[events.RequestID]*job
	// named has the latest job for each of the Requests.
	named     map[events.RequestID]*job
	forecasts forecasts
	// lastWork is when work last started or stopped, or the period's end if that cut the run short.
	lastWork events.Time
}

// simulation acts as the nodes, the users and the clock.
type simulation struct {
	*Run
	cluster *allocator.Allocator
	ticker  ticker

	seq             uint64
	now             events.Time
	arrived, starts int

	// arriving is the job that is being submitted.
	arriving *job
	running  map[events.AllocationID]*task
	endings  *btree.BTreeG[*task]
	awaited  awaited
}

// Play simulates a trace, whose entries are in order of time, until its period ends or nothing more will happen. It does not change the trace.
func Play(t *trace.Trace, options Options) (*Run, error) {
	named, err := findNamed(t, options)
	if err != nil {
		return nil, err
	}
	s := &simulation{
		Run:     &Run{Options: options, trace: t, meter: newMeter(), jobs: map[events.RequestID]*job{}, named: named},
		running: map[events.AllocationID]*task{}, awaited: awaitedIn(t, options.User),
		endings: btree.NewBTreeGOptions(endsFirst, btree.Options{NoLocks: true}),
	}
	if err := s.open(); err != nil {
		return nil, err
	}
	entries := t.Entries
	if t.Opening == nil && t.Period.From > t.First() { // the trace has no real state, so what came before only warms the cluster up
		entries, _ = s.play(entries, t.Period.From-1)
		s.measureFrom(t.Period.From)
	}
	to := cmp.Or(t.Period.To, never)
	if _, isCut := s.play(entries, to); isCut {
		s.meter.at(to)
		s.lastWork = to
	}
	s.meter.at(min(t.End, to))
	return s.Run, nil
}

// play sends the inputs up to some time, in order, and reports whether anything is left to happen. At equal
// times, work ends first, unless the log says otherwise. Then come the trace's entries, and then a tick.
func (s *simulation) play(entries []trace.Entry, until events.Time) (left []trace.Entry, isCut bool) {
	for {
		ending, arrival, tick := trace.Moment{At: never}, trace.Moment{At: never}, s.nextTick()
		t, ends := s.endings.Min()
		if ends {
			ending = t.ends
		}
		if len(entries) > 0 {
			arrival = trace.Moment{At: entries[0].At, Seq: entries[0].Seq}
		}
		next := min(ending.At, arrival.At, tick)
		if isOver := min(ending.At, arrival.At) == never && (tick == never || s.ticker.isIdle()); isOver || next > until {
			return entries, !isOver
		}
		s.now = next
		switch {
		case next == ending.At && (next < arrival.At || ending.Seq == 0 || ending.Seq < arrival.Seq):
			s.end(t)
		case next == arrival.At:
			s.arrive(&entries[0])
			entries = entries[1:]
		default:
			s.tick(nil)
		}
	}
}

func senderOf(e *trace.Entry, user string) string { return cmp.Or(e.Sender, user) }

func (s *simulation) arrive(e *trace.Entry) {
	s.arrived++
	if s.Progress != nil && s.arrived%progressEvery == 0 {
		s.Progress(s.arrived)
	}
	switch body := e.Body.(type) {
	case *events.Request:
		s.submit(e, *body)
	case *events.Config:
		s.ticker.noteRecorded(body, s.Config)
		s.send(e.Sender, cmp.Or(s.Config, body))
	case *events.Tick:
		if s.ticker.isRecorded || e.Lost != nil {
			s.tick(e.Lost)
		}
	case *events.Update:
		if rejected := s.send(e.Sender, body); rejected != nil && rejected.Code == events.CodeForbidden { // this config has other admins
			s.send(body.Request.User(), body)
		}
	default:
		s.sendAfter(s.lossesAt(e), senderOf(e, s.User), body)
	}
}

func (s *simulation) submit(e *trace.Entry, r events.Request) {
	if s.NoEstimates {
		r.Estimate = 0
	}
	user := senderOf(e, s.User)
	j := &job{
		Job: trace.Job{Runs: e.Runs, Real: e.Real}, id: events.NewRequestID(user, r.ID),
		gpus: gpuAskOf(r.Resources), realStart: e.RealStart, submitted: s.now,
	}
	s.arriving = j
	rejected := s.send(user, &r)
	if rejected != nil && rejected.Code == events.CodeNotFound && len(r.After) > 0 {
		left, possible := s.settle(user, r.After)
		if !possible {
			j.needless = s.awaited.spare(user, r.After)
			s.refuse(j, events.OutcomeSkipped, skipped)
			s.awaited.note(j.id, j)
			return
		}
		r.After = left
		rejected = s.send(user, &r)
	}
	if rejected != nil {
		s.refuse(j, trace.Rejected, "rejected as "+trace.Reason(rejected.Code))
		s.meter.firstRejection = cmp.Or(s.meter.firstRejection, string(rejected.Request)+": "+rejected.Message)
	} else if s.jobs[j.id] == j {
		s.forecast(j)
	}
}

// refuse ends a job that was not accepted.
func (s *simulation) refuse(j *job, outcome events.Outcome, why trace.Reason) {
	j.Course = trace.Refusal(outcome, s.now)
	s.meter.finish(j, why)
	if earlier, isNamed := s.named[j.id]; isNamed && (earlier == nil || earlier.Course.Queue == "") {
		s.named[j.id] = j
	}
}

func (s *simulation) send(sender string, body events.Body) *events.Rejected {
	return s.sendAfter(allocator.Losses{}, sender, body)
}

func (s *simulation) sendAfter(losses allocator.Losses, sender string, body events.Body) (rejected *events.Rejected) {
	s.seq++
	for _, d := range s.cluster.StepAfter(losses, events.Input{Seq: s.seq, Time: s.now, Kind: body.Kind(), Sender: sender, Body: body}) {
		s.ticker.observe(d.Fact)
		if f, ok := d.Fact.(*events.Rejected); ok {
			rejected = f
		} else if j := s.jobs[trace.Subject(d.Fact)]; j != nil {
			s.follow(j, d.Fact)
		} else {
			s.observe(d.Fact)
		}
	}
	return rejected
}

// observe takes a fact that changes no job's course.
func (s *simulation) observe(fact events.Fact) {
	switch f := fact.(type) {
	case *events.NodeJoined:
		s.meter.at(s.now).resize(f.Node, f.Resources)
	case *events.NodeChanged:
		if s.meter.isResized(&f.NodeDescription) {
			s.meter.at(s.now).resize(f.Node, f.Resources)
		}
	case *events.NodeLost:
		s.meter.at(s.now).remove(f.Node)
	case *events.Accepted:
		s.arriving.Request, s.arriving.Course, s.arriving.gpus = f, trace.NewCourse(f, s.now), gpuAskOf(f.Resources)
		s.admit(s.arriving)
		s.meter.at(s.now).add(s.arriving)
	case *events.Preempting:
		t := s.running[f.Allocation]
		t.job.Warn(t.index, f.Reason, s.now)
		s.warn(t)
	}
}

func (s *simulation) admit(j *job) {
	s.jobs[j.id] = j
	s.awaited.note(j.id, nil)
	if _, isNamed := s.named[j.id]; isNamed {
		s.named[j.id] = j
	}
}

func (s *simulation) follow(j *job, fact events.Fact) {
	s.meter.at(s.now).follow(j, fact)
	switch f := fact.(type) {
	case *events.Allocated:
		s.lastWork = s.now
		s.forecasts.started(j, s.now)
		s.start(j, f.Allocation, f.Node, *f.Index, s.now)
	case *events.Released:
		s.lastWork = s.now
		s.stop(f)
	case *events.Finished:
		j.needless = f.Outcome == events.OutcomeSkipped && s.awaited.spare(j.id.User(), j.Request.After)
		s.meter.finish(j, unstartedReason(f.Outcome))
		s.awaited.note(j.id, j)
		delete(s.jobs, j.id)
	}
}
