package naive

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/events"
)

// inOrder sorts some requests in or under a queue, as they are served on a partition.
func (a *Allocator) inOrder(q *queue, partition string, requests []*request) (ordered []*request) {
	if q.isLeaf() {
		return sorted(requests, a.leafOrder(q))
	}
	busy := filter(a.children(q), func(child *queue) bool { return slices.ContainsFunc(requests, child.holds) })
	for _, child := range a.inSiblingOrder(busy, partition) {
		ordered = append(ordered, a.inOrder(child, partition, filter(requests, child.holds))...)
	}
	return ordered
}

// served returns, in order, the requests that wait for a partition, or else may borrow it by now.
func (a *Allocator) served(partition string, borrowing bool) []*request {
	return a.inOrder(a.queue(events.RootQueue), partition, a.waitingFor(partition, borrowing))
}

// line returns, in order, the requests that wait in a leaf for a partition.
func (a *Allocator) line(path, partition string) []*request {
	leaf := a.queue(path)
	return sorted(filter(a.waitingFor(partition, false), leaf.holds), a.leafOrder(leaf))
}

// leavesOf returns those of some requests, in the order that they first occur.
func leavesOf(requests []*request) (paths []string) {
	for _, r := range requests {
		if !slices.Contains(paths, r.Queue) {
			paths = append(paths, r.Queue)
		}
	}
	return paths
}

func (a *Allocator) inSiblingOrder(siblings []*queue, partition string) []*queue {
	if len(siblings) < 2 {
		return siblings
	}
	total := a.total(partition)
	size, share := map[*queue]ratio{}, map[*queue]ratio{}
	guaranteed := func(q *queue) bool { return size[q].num > 0 }
	full := ratio{1 + pastWeight*amount(one(siblings[0].parent.halfLifeUnder() != 0)), 1}
	under := func(q *queue) bool { return guaranteed(q) && share[q].compare(full) < 0 }
	for _, q := range siblings {
		whole := a.guarantee(q, partition)
		if size[q] = a.share(whole, total); !guaranteed(q) {
			whole = total
		}
		share[q] = a.share(a.load(q, partition), whole)
	}
	return sorted(siblings, func(x, y *queue) int {
		return cmp.Or(
			trueFirst(x.hasAccess(partition), y.hasAccess(partition)),
			trueFirst(guaranteed(x), guaranteed(y)),
			trueFirst(under(x), under(y)),
			cmp.Compare(y.Priority, x.Priority),
			share[x].compare(share[y]),
			size[y].compare(size[x]),
			cmp.Compare(x.index, y.index),
			cmp.Compare(x.path, y.path))
	})
}

func (a *Allocator) leafOrder(leaf *queue) func(x, y *request) int {
	switch ordering := leaf.ordering(); {
	case leaf.sharesByUser():
		total := capacity(a.liveNodes())
		return func(x, y *request) int {
			return cmp.Or(a.shareOfUser(x, leaf, total).compare(a.shareOfUser(y, leaf, total)),
				cmp.Compare(y.Priority, x.Priority), cmp.Compare(x.userBorn, y.userBorn), fifo(x, y))
		}
	case ordering == events.OrderingFair:
		total := capacity(a.liveNodes())
		share := func(r *request) ratio { return a.share(used(a.ofApp(r)), total) }
		return func(x, y *request) int { return cmp.Or(share(x).compare(share(y)), fifo(x, y)) }
	case ordering == events.OrderingShort:
		return func(x, y *request) int {
			return cmp.Or(cmp.Compare(y.Priority, x.Priority), cmp.Compare(x.due(), y.due()), cmp.Compare(x.born, y.born))
		}
	}
	return fifo
}

// isAhead reports whether x is served before y, which is in the same leaf.
func (a *Allocator) isAhead(x, y *request) bool { return a.leafOrder(a.queue(x.Queue))(x, y) < 0 }

func (r *request) due() events.Time {
	const longest = events.Duration(48 * time.Hour)
	return r.arrived.Add(min(cmp.Or(3*r.Estimate, longest), longest))
}

func fifo(x, y *request) int {
	return cmp.Or(cmp.Compare(y.Priority, x.Priority), cmp.Compare(max(x.appBorn, x.rejoinedBy), max(y.appBorn, y.rejoinedBy)), cmp.Compare(x.born, y.born))
}

// waitingFor returns, oldest first, the requests that wait for a partition, or else may borrow it by now.
func (a *Allocator) waitingFor(partition string, borrowing bool) []*request {
	return filter(a.waiting(), func(r *request) bool {
		if borrowing {
			return a.borrows(r, partition) && !a.waitsToBorrow(r)
		}
		return r.Partition == partition
	})
}

// partitions returns those that have nodes: the default one, then the others by name.
func (a *Allocator) partitions() []string {
	var names []string
	for _, n := range a.liveNodes() {
		names = append(names, n.Partition)
	}
	return append([]string{events.DefaultPartition}, without(distinct(names), events.DefaultPartition)...)
}
