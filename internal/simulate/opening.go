package simulate

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// open makes the cluster that the run starts with: an empty one, or the real one at the trace's opening.
func (s *simulation) open() (err error) {
	if s.Config != nil {
		s.Config = s.Config.WithDefaults() // which drops its replaces
	}
	o, recorded := s.trace.Opening, &events.Config{}
	if o == nil {
		s.cluster = allocator.NewWithConfig(cmp.Or(s.Config, recorded))
	} else if s.cluster, err = allocator.Restore(o.Image); err != nil {
		return err
	} else {
		recorded = s.cluster.Config()
	}
	s.cluster.SkipVetoes()
	s.ticker = ticker{
		isRecorded: s.trace.Format == trace.LogFile && !s.trace.OlderRules && !s.NoEstimates,
		last:       -reviewGap, preempts: preempts(s.cluster.Config()),
	}
	s.ticker.noteRecorded(recorded, s.Config)
	if o == nil {
		return nil
	}
	s.takeUp(o)
	if !s.ticker.differs {
		return nil
	}
	if rejected := s.send(s.User, s.Config); rejected != nil {
		return fmt.Errorf("%s could not have been applied at %s: %s", s.Name, o.At.Text(), rejected.Message)
	}
	return nil
}

// takeUp goes on with the nodes and the work of a real state.
func (s *simulation) takeUp(o *trace.Opening) {
	s.now, s.seq = o.At, o.Image.Header.Seq
	for _, n := range o.Image.Nodes {
		if n.Live {
			s.meter.nodes[n.Description.Node] = n.Description.Resources
		}
	}
	for i := range o.Image.Requests {
		r := &o.Image.Requests[i]
		j := &job{Job: o.Jobs[r.Accepted.Request], id: r.Accepted.Request, gpus: gpuAskOf(r.Accepted.Resources), submitted: r.Progress.Submitted}
		j.Progress = maps.Clone(j.Progress)
		s.admit(j)
		s.ticker.claims += len(r.Claims)
	}
	for _, a := range o.Image.Allocations {
		id := a.Request.Allocation(a.K)
		if t := s.start(s.jobs[a.Request], id, a.Node, o.Indexes[id], a.Started); a.Stopping != "" {
			s.warn(t)
		}
	}
	s.measureFrom(o.At)
}

// measureFrom starts the figures afresh, with the nodes and the jobs that are live.
func (s *simulation) measureFrom(at events.Time) {
	before := s.meter
	s.meter, s.forecasts = newMeter().at(at), forecasts{}
	for node, resources := range before.nodes {
		s.meter.resize(node, resources)
	}
	s.meter.begin()
	for _, j := range s.jobs {
		s.meter.add(j)
		j.expectedStart = 0
	}
}
