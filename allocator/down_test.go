package allocator_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// Every so often, some nodes of a random log are stopped on a clone. The reference is to really bring back all that are down.
func TestDownNodesAreBlamedOnlyIfTheirReturnHelps(t *testing.T) {
	t.Parallel()
	blamed := 0
	forEachSeed(t, func(h *history) error {
		return h.beforeEachInput(func(a *allocator.Allocator, i int) error {
			if i%20 != 0 {
				return nil
			}
			down := withSomeStopped(a, i)
			back, allJoined := withAllBack(down)
			for _, id := range waitingIn(down) {
				before, _ := down.Why(id)
				after, _ := back.Why(id)
				if before.Verdict != events.VerdictNeverFits || !allJoined {
					continue
				}
				blamed += min(before.DownCount, 1)
				if fits := after.Verdict != events.VerdictNeverFits; fits != (before.DownCount > 0) {
					return fmt.Errorf("%s waits for %v, and with all nodes back its verdict is %q", id, before.Down, after.Verdict)
				}
			}
			return nil
		})
	})
	if blamed == 0 {
		t.Error("no request waited for a node that is down")
	}
}

func withSomeStopped(a *allocator.Allocator, turn int) *allocator.Allocator {
	a = a.Clone()
	for i, n := range slices.Collect(a.Nodes("")) {
		if !n.Lost && (i+turn)%3 == 0 {
			a.Try(a.Position().Time, n.Node, &events.Heartbeat{Resources: events.Resources{}, Partition: n.Partition, Attributes: n.Attributes})
		}
	}
	return a
}

// withAllBack also reports whether every node was let in, since the kinds of resource in a cluster are limited.
func withAllBack(a *allocator.Allocator) (_ *allocator.Allocator, allJoined bool) {
	a = a.Clone()
	for _, n := range slices.Collect(a.Nodes("")) {
		if n.Withdrawn != nil {
			n.Resources = n.Withdrawn
		}
		a.Try(a.Position().Time, n.Node, &events.Heartbeat{Resources: n.Resources, Partition: n.Partition, Attributes: n.Attributes})
	}
	return a, !slices.ContainsFunc(slices.Collect(a.Nodes("")), func(n events.NodeView) bool { return n.Lost || n.Withdrawn != nil })
}
