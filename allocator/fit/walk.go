package fit

import (
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/state"
)

// firstThatFits walks a partition's tree. Its summaries cannot rule out a node that a limit or a long list
// fails, nor a subtree in which some nodes lack cpu and the rest memory. A [ranking] takes over if that costs too much.
func (p *Probe) firstThatFits(partition state.PartitionID, reach order.Reach, tags state.Tags) state.NodeID {
	x, ask := &p.j.nodes, &p.shape.Bound
	if x.frontier.rulesOut(partition, ask) {
		return 0
	}
	wanted := func(sum *nodeSummary) bool { return p.mightFit(sum) && sum.tags.Meet(tags) }
	root := *x.roots.At(partition)
	id := x.trees.First(root, wanted)
	if id == 0 && root != 0 && p.shape.Tags&tags == state.AnyNode && wanted(x.trees.Summary(root)) {
		x.surveyFrontier(partition)
	}
	for ; id != 0; id = x.trees.Next(id, wanted) {
		if n := p.j.s.Node(id); p.within(reach, n) && p.Fits(n) {
			break
		}
	}
	return id
}

// mightFit is false only if the request fits on none of the nodes that a summary covers.
func (p *Probe) mightFit(sum *nodeSummary) bool {
	p.j.s.Effort++
	return p.shape.Bound.Within(&sum.room) && sum.tags.Meet(p.shape.Tags)
}

// eachWithRoom yields the nodes of a partition that take work, less some that the request does not fit on.
func (p *Probe) eachWithRoom(partition state.PartitionID, yield func(state.NodeID) bool) {
	x := &p.j.nodes
	id := x.trees.First(*x.roots.At(partition), p.mightFit)
	for id != 0 && yield(id) {
		id = x.trees.Next(id, p.mightFit)
	}
}

// walk has all that the checks depend on, but for reservations and the node itself.
type walk struct {
	terms     *state.Terms
	places    *places
	home      string // not its handle, which may pass to another partition
	partition state.PartitionID
	patience  order.Patience
	// app and its refunds are set for limit constraints.
	refunds int32
	app     uint64
}

func (p *Probe) walkOn(partition state.PartitionID) walk {
	w := walk{terms: p.shape.Terms, places: p.places, home: p.j.s.Partition(p.home).Name, partition: partition, patience: p.patience}
	if p.shape.Spreads {
		app := p.j.s.App(p.request.App)
		w.app, w.refunds = app.Born, app.Refunds
	}
	return w
}
