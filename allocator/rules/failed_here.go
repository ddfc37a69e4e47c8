package rules

import (
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// failedHere keeps a request off the nodes where its next indexes have failed, and those where its work keeps failing at once.
// It does so only while there is another node for it. If there is not, it first gives up the nodes of the first kind.
//
// A request that it has stopped is woken when any node is described, since that may have been the last other one.
// Its key changes with the nodes that it avoids.
var failedHere = Check{
	Code: events.CheckFailedHere,
	Kind: Blocking,
	Applies: func(s *state.State, r *state.Request) bool {
		all, _ := nodesToAvoid(s, r)
		return len(all) > 0
	},
	Reads: ReadsAvoided | ReadsUser | ReadsPartition | ReadsGangSize,
	Wakes: AnyNodeDescribed,
	Fails: func(p *Probe, n *state.Node) Failures { return FailsIf(p.avoids(n)) },
}

// nodesToAvoid returns all the nodes that a request would avoid, and those of them that it is kept off.
func nodesToAvoid(s *state.State, r *state.Request) (all, keptOff []string) {
	keptOff, _ = s.KeptOff(r)
	failedOn, _ := s.FailedOn(r)
	return append(failedOn, keptOff...), keptOff
}

// NextAvoidanceEnd returns when time alone next lets a waiting request back on a node, or 0.
func NextAvoidanceEnd(s *state.State, r *state.Request) events.Time {
	_, keptOffUntil := s.KeptOff(r)
	_, failedOnUntil := s.FailedOn(r)
	return state.Earliest(keptOffUntil, failedOnUntil)
}

// avoidance is what a probe has worked out for failedHere.
type avoidance struct {
	nodes, keptOff []string
	// settled is true once nodes has been cut down to leave the request another node. That can cost a pass over the nodes.
	settled bool
}

func (p *Probe) avoids(n *state.Node) bool {
	if p.avoidance == nil {
		all, keptOff := nodesToAvoid(p.Cluster.State, p.Request)
		p.avoidance = &avoidance{nodes: all, keptOff: keptOff}
	}
	a := p.avoidance
	if !a.settled && slices.Contains(a.nodes, n.Node) {
		a.settled = true
		switch {
		case p.Cluster.Index.HasOtherNode(p.Request, a.nodes):
		case len(a.keptOff) > 0 && p.Cluster.Index.HasOtherNode(p.Request, a.keptOff):
			a.nodes = a.keptOff
		default:
			a.nodes = nil
		}
	}
	return slices.Contains(a.nodes, n.Node)
}

// avoidedKey is equal for requests that would avoid the same nodes, for the same reasons.
func avoidedKey(s *state.State, r *state.Request) string {
	all, keptOff := nodesToAvoid(s, r)
	return string(state.AppendTexts(state.AppendTexts(nil, all...), keptOff...))
}
