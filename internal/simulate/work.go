package simulate

import (
	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// start has an allocation run as the trace says, from some time.
func (s *simulation) start(j *job, id events.AllocationID, node string, index int, at events.Time) *task {
	s.starts++
	t := &task{id: id, node: node, job: j, index: index, ends: trace.Moment{At: never}, order: s.starts}
	s.running[id], j.lastStart = t, at
	s.endAfter(t, at, j.Runs.Attempt(index, j.Progress[index]))
	return t
}

// endAfter brings a task's end forward to that of a run from some time, unless it is as early already.
func (s *simulation) endAfter(t *task, from events.Time, run trace.Run) {
	ends := trace.Moment{At: max(s.now, from.Add(run.Lasts))}
	if run.Lasts == trace.Forever || ends.At >= t.ends.At {
		return
	}
	if ends.At == run.Recorded.At {
		ends = run.Recorded
	}
	s.endings.Delete(t)
	t.end, t.ends = run, ends
	s.endings.Set(t)
}

// warn has a task that has been told to stop do so as quickly as it did in the trace.
func (s *simulation) warn(t *task) {
	p := t.job.Progress[t.index]
	if p.Warned > s.trace.End && t.ends.At == never && p.IsKept(t.job.Request) { // endless work would be requeued at its time limit for ever
		s.endAfter(t, p.Warned, trace.Run{Ending: trace.IsReleased})
	}
	s.endAfter(t, p.Warned, t.job.Runs.Stop(t.index, p))
}

// end sends the input with which a task ends.
func (s *simulation) end(t *task) {
	s.endings.Delete(t)
	switch how, j := t.end.Ending, t.job; {
	case how == trace.IsCancelled && j.Course.Ended+1 >= j.Course.Count: // it must not complete, or the work that depends on its success would start
		s.send(j.id.User(), &events.Cancel{Request: j.id})
	case how == trace.IsCancelled || how == trace.IsReleased:
		s.send(j.id.User(), &events.Release{Allocation: t.id})
	default:
		s.send(t.node, &events.Complete{
			Allocation: t.id, ExitCode: t.end.ExitCode, FailedToStart: how == trace.FailsToStart, Stopped: how == trace.Stops || how == trace.Vanishes,
		})
	}
}

// lossesAt returns what is lost at an entry: the nodes of a tick, the work that a heartbeat did not list, or all that is on a node that is removed.
func (s *simulation) lossesAt(e *trace.Entry) allocator.Losses {
	losses := allocator.Losses{Nodes: e.Lost}
	for t, ok := s.endings.Min(); ok && e.Seq != 0 && t.ends == (trace.Moment{At: e.At, Seq: e.Seq}); t, ok = s.endings.Min() {
		s.endings.Delete(t)
		losses.Allocations = append(losses.Allocations, t.id)
	}
	if m, ok := e.Body.(*events.Maintenance); ok && m.Mode == events.ModeRemove {
		_, allocations, _ := s.cluster.Node(m.Node)
		for _, a := range allocations {
			losses.Allocations = append(losses.Allocations, a.Allocation)
		}
	}
	return losses
}

func (s *simulation) stop(f *events.Released) {
	t := s.running[f.Allocation]
	delete(s.running, t.id)
	s.endings.Delete(t)
	s.meter.stop(t, f)
	t.job.Release(t.index, f, s.now)
}
