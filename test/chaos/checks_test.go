//go:build unix

package chaos

import (
	"slices"
	"testing"

	"github.com/allot/allot/events"
)

// checkAnswers checks that no input was rejected, that each acknowledged one has one
// answer, and that its request was accepted once and completed once, however often it was sent.
func (l *load) checkAnswers(log decisionLog) {
	answers := map[uint64][]events.RequestID{}
	accepted, completed := map[events.RequestID]int{}, map[events.RequestID]int{}
	for _, d := range log {
		switch fact := d.Fact.(type) {
		case *events.Accepted:
			answers[d.Cause] = append(answers[d.Cause], fact.Request)
			accepted[fact.Request]++
		case *events.Duplicate:
			answers[d.Cause] = append(answers[d.Cause], fact.Request)
		case *events.Rejected:
			l.t.Errorf("input %d was rejected: %s", d.Cause, fact.Message)
		case *events.Finished:
			if fact.Outcome == events.OutcomeCompleted {
				completed[fact.Request]++
			}
		}
	}
	once := func(request events.RequestID) {
		if accepted[request] != 1 || completed[request] != 1 {
			l.t.Errorf("%s was accepted %d times, and completed %d times", request, accepted[request], completed[request])
		}
	}
	once(lasting)
	for seq, request := range l.acked {
		once(request)
		if !slices.Equal(answers[seq], []events.RequestID{request}) {
			l.t.Errorf("input %d was acknowledged as %s, and has answers for %v", seq, request, answers[seq])
		}
	}
	for request, answer := range l.answered {
		once(request)
		if answer.Duplicate || len(answer.Decisions) == 0 {
			l.t.Errorf("%s was submitted once, and answered %+v", request, answer)
		}
		for _, d := range answer.Decisions {
			if !log.has(d) {
				l.t.Errorf("decision %d, in the answer to %s, was taken back", d.N, request)
			}
		}
	}
	if len(l.acked) == 0 {
		l.t.Error("no plain publisher ever had an acknowledgement")
	}
}

// checkHeard checks that no published decision was taken back. The subscriber may have missed some.
func (l *load) checkHeard(log decisionLog) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, data := range l.heard {
		d, err := events.DecodeDecision(data)
		check(l.t, err)
		if !log.has(d) {
			l.t.Errorf("the subscriber heard decision %d, %+v, which is not in the log", d.N, d.Fact)
		}
	}
	if len(l.heard) == 0 {
		l.t.Error("the subscriber heard nothing")
	}
}

// checkRuns checks that the live nodes ran just what the log gave them, once each.
func (l *load) checkRuns(log decisionLog) {
	granted := map[events.AllocationID]bool{}
	for _, d := range log {
		if a, ok := d.Fact.(*events.Allocated); ok {
			granted[a.Allocation] = true
			if a.Node != doomedNode && l.starts[a.Allocation] != 1 {
				l.t.Errorf("%s ran %d times", a.Allocation, l.starts[a.Allocation])
			}
		}
	}
	for allocation := range l.starts {
		if !granted[allocation] {
			l.t.Errorf("%s ran, and the log does not grant it", allocation)
		}
	}
}

// checkNoDoubleGrants checks that no allocation, and no room on a node, was granted twice.
func checkNoDoubleGrants(t testing.TB, log decisionLog) {
	granted, used := map[events.AllocationID]bool{}, map[string]events.Quantity{}
	for _, d := range log {
		switch fact := d.Fact.(type) {
		case *events.Allocated:
			used[fact.Node] += fact.Resources[events.CPU]
			if granted[fact.Allocation] || used[fact.Node] > nodeCores*events.Unit {
				t.Errorf("decision %d grants %s, or its room on %s, a second time", d.N, fact.Allocation, fact.Node)
			}
			granted[fact.Allocation] = true
		case *events.Released:
			used[fact.Node] -= fact.Resources[events.CPU]
		}
	}
}

// checkLosses checks that the node that died was lost with its work, and nothing else was.
func checkLosses(t testing.TB, log decisionLog) {
	var nodes []string
	mortalWork := 0
	for _, d := range log {
		switch fact := d.Fact.(type) {
		case *events.NodeLost:
			nodes = append(nodes, fact.Node)
			if fact.Node != doomedNode {
				t.Errorf("decision %d, at %s, loses %s, which kept sending heartbeats", d.N, events.AtTime(d.Time), fact.Node)
			}
		case *events.Released:
			if fact.Reason == events.ReleaseLost && fact.Node == doomedNode {
				mortalWork++
			} else if fact.Reason != events.ReleaseCompleted {
				t.Errorf("decision %d, at %s, releases %s on %s as %s", d.N, events.AtTime(d.Time), fact.Allocation, fact.Node, fact.Reason)
			}
		}
	}
	if !slices.Contains(nodes, doomedNode) || mortalWork == 0 {
		t.Errorf("the log loses the nodes %v, and %d allocations of the one that died", nodes, mortalWork)
	}
}
