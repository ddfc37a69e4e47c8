package simulate

import (
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

func (s *simulation) start(f *events.Allocated) {
	j := s.jobs[f.Request]
	s.forecasts.started(j, s.now)
	s.meter.at(s.now).start(j)
	t := &task{id: f.Allocation, node: f.Node, job: j, index: *f.Index, progress: j.resumes[*f.Index], ends: never, order: s.meter.starts}
	s.running[t.id] = t
	s.endWithin(t, t.lasts(), exits)
}

// endWithin brings a task's end forward, unless it is as early already.
func (s *simulation) endWithin(t *task, span events.Duration, how ending) {
	if span != trace.Forever && s.now.Add(span) < t.ends {
		s.endings.Delete(t)
		t.ends, t.end = s.now.Add(span), how
		s.endings.Set(t)
	}
}

// warn has a task stop as quickly as it did in the trace.
func (s *simulation) warn(f *events.Preempting) {
	t := s.running[f.Allocation]
	if t.stopping != "" {
		return
	}
	if s.now > s.traceEnd && t.lasts() == trace.Forever && trace.KeepsProgress(t.job.request, f.Reason) {
		s.endWithin(t, 0, isReleased)
	}
	s.endWithin(t, t.job.runs.Stop(t.index, t.stops), stops)
	t.stopping, t.stops = f.Reason, t.stops+1
}

// end sends the input with which a task ends.
func (s *simulation) end(t *task) {
	s.endings.Delete(t)
	request, _ := t.id.Split()
	switch run, j := t.run(), t.job; {
	case t.end == stops:
		s.send(t.node, &events.Complete{Allocation: t.id, Stopped: true})
	case run.Cancelled && j.ended+1 >= j.count: // it must not complete, or the work that depends on its success would start
		s.send(request.User(), &events.Cancel{Request: request})
	case run.Cancelled || t.end == isReleased:
		s.send(request.User(), &events.Release{Allocation: t.id})
	default:
		s.send(t.node, &events.Complete{Allocation: t.id, ExitCode: run.ExitCode, FailedToStart: run.FailedToStart})
	}
}

func (s *simulation) stop(f *events.Released) {
	t := s.running[f.Allocation]
	delete(s.running, t.id)
	s.endings.Delete(t)
	if j := t.job; f.Requeued || j.request.Gang { // a member that is done may have to run again with the rest
		if j.resumes == nil {
			j.resumes = map[int]progress{}
		}
		j.resumes[t.index] = t.after(f, trace.Between(f.Started, s.now))
	}
	s.meter.at(s.now).stop(t, f)
}
