package fit

import (
	"github.com/allot/allot/allocator/order"
	"github.com/allot/allot/allocator/state"
)

// firstThatFits walks a partition's tree. Its summaries cannot rule out a node that a limit constraint
// fails, nor a subtree in which some nodes lack cpu and the rest memory. So a walk leaves word for the next.
func (p *Probe) firstThatFits(partition state.PartitionID, reach order.Reach, tags state.Tags) state.NodeID {
	x, ask := &p.j.nodes, &p.shape.Bound
	if x.frontier.rulesOut(partition, ask) {
		return 0
	}
	wanted := func(sum *nodeSummary) bool {
		return ask.Within(&sum.room) && sum.tags.Meet(p.shape.Tags) && sum.tags.Meet(tags)
	}
	root, walk := *x.roots.At(partition), p.walkOn(partition)
	var id state.NodeID
	if reach == order.Anywhere && walk == x.bookmark.walk {
		id = x.trees.Seek(root, &x.bookmark.rank, wanted)
	} else if id = x.trees.First(root, wanted); id == 0 && root != 0 && p.shape.Tags&tags == state.AnyNode && wanted(x.trees.Summary(root)) {
		x.surveyFrontier(partition)
	}
	for passed := false; id != 0; id, passed = x.trees.Next(id, wanted), true {
		if n := p.j.s.Node(id); p.within(reach, n) && p.Fits(n) {
			// Time alone changes what a reservation allows.
			if passed && reach == order.Anywhere && !p.metReservation {
				x.bookmark = bookmark{walk, *x.trees.Key(id)}
			}
			break
		}
	}
	return id
}

// bookmark is a rank before which no node fits, for the last walk that had to pass over some.
type bookmark struct {
	walk walk
	rank nodeRank
}

// walk has all that the checks depend on, but for reservations and the node itself.
type walk struct {
	terms     *state.Terms
	home      string // not its handle, which may pass to another partition
	partition state.PartitionID
	patience  order.Patience
	// app and its refunds are set for limit constraints.
	refunds int32
	app     uint64
}

func (p *Probe) walkOn(partition state.PartitionID) walk {
	w := walk{terms: p.shape.Terms, home: p.j.s.Partition(p.home).Name, partition: partition, patience: p.patience}
	if p.shape.Spreads {
		app := p.j.s.App(p.request.App)
		w.app, w.refunds = app.Born, app.Refunds
	}
	return w
}

// goBackTo takes in a node that has changed.
func (b *bookmark) goBackTo(rank *nodeRank) {
	if b.walk.terms != nil && rank.compare(&b.rank) < 0 {
		b.rank = *rank
	}
}
