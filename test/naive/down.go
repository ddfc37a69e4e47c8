package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

func (n *node) isDown() bool { return !n.live || len(n.Resources) == 0 }

func (a *Allocator) downChecks() int { return len(filter(a.nodes, (*node).isDown)) / 8 }

// noteDown names the nodes that are down, and that a request which never fits would fit with.
func (a *Allocator) noteDown(r *request, found *events.Findings) {
	for _, partition := range a.partitionsFor(r) {
		awaited := sorted(a.awaitedOn(r, partition), func(x, y *node) int { return cmp.Compare(y.downSince, x.downSince) })
		for _, n := range awaited[:min(len(awaited), 8)] {
			found.Down = append(found.Down, events.DownNode{Node: n.Node, Since: n.downSince, Stopped: len(a.findNode(n.Node).Resources) == 0})
		}
		if found.DownCount = len(awaited); found.DownCount > 0 {
			return
		}
	}
}

// awaitedOn returns copies of the nodes, as they would be if they came back.
func (a *Allocator) awaitedOn(r *request, partition string) []*node {
	var down, back []*node
	for _, n := range filter(a.nodes, func(n *node) bool { return n.isDown() && n.Partition == partition }) {
		asUp := &node{NodeDescription: n.NodeDescription, downSince: n.downSince}
		asUp.Resources = n.lastOffered
		down = append(down, asUp)
	}
	if a.seatsIfEmpty(r, partition) < r.unit() {
		back = a.couldHold(r, down)
	}
	overMax := func(nodes []*node) []string {
		total := capacity(slices.Concat(a.nodesOf(partition), nodes))
		return filter(r.Resources.Names(), func(name string) bool {
			return r.Resources[name]*amount(r.unit()) > a.limitAt(a.queue(r.Queue), partition, name, total[name])
		})
	}
	over := overMax(back)
	awaited := filter(down, func(n *node) bool {
		return slices.Contains(back, n) || slices.ContainsFunc(over, func(name string) bool { return n.Resources[name] > 0 })
	})
	if len(overMax(awaited)) > 0 || a.seatsAmong(r, slices.Concat(a.nodesOf(partition), back), (*node).asNew) < r.unit() {
		return nil
	}
	return awaited
}

// blocksOn is like blocks for one node. Every resource counts on a node that offers none.
func (a *Allocator) blocksOn(n *node) func(name string) bool {
	return func(name string) bool { return a.blocks(name) || len(n.Resources) == 0 }
}
