package rules

import (
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// window keeps work off a node unless it should be gone before the node's next window of maintenance.
//
// A request that it has stopped is woken when a node's windows change, or when the request's expected run falls.
var window = Check{
	Code:    events.CheckWindow,
	Kind:    Blocking,
	Applies: func(s *state.State, _ *state.Request) bool { return s.HasClosings() },
	Reads:   ReadsExpectedRun | ReadsClaims,
	Wakes:   NodeDescribed | RunShortened,
	Fails:   func(p *Probe, n *state.Node) Failures { return FailsIf(p.WindowInTheWay(n) != nil) },
}

// WindowInTheWay returns the first window ahead that the request would run into on a node, or nil.
func (p *Probe) WindowInTheWay(n *state.Node) *events.Window {
	for i := range n.Windows {
		if w := &n.Windows[i]; p.RunsInto(w) {
			return w
		}
	}
	return nil
}

// RunsInto reports whether a window is ahead, concerns the request, and begins before that should be gone.
func (p *Probe) RunsInto(w *events.Window) bool {
	concerns := w.GPUs == nil || w.Mode == events.ModeDrain && p.Shape.Ask.At(resource.GPU) > 0
	return concerns && !w.Begun && w.From < p.GoneBy()
}

// GoneBy returns when the request should be gone, as windows and bookings judge it. With a clearing, it counts from
// when that was made. Otherwise work could be stopped for a request that is then too late to start.
func (p *Probe) GoneBy() events.Time {
	if p.goneBy == 0 {
		start := p.Cluster.Now
		if p.Request.IsHeld() {
			start = p.Cluster.Claim(p.Request.Claims[0]).Since
		}
		p.goneBy = start + p.Cluster.LongestLikelyRun(p.Request)
	}
	return p.goneBy
}
