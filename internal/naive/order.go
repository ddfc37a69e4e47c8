package naive

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// inOrder sorts some requests in or under a queue, as they are served on a partition.
func (a *Allocator) inOrder(q *queue, partition string, requests []*request) (sorted []*request) {
	if q.isLeaf() {
		return a.inLeafOrder(q, requests)
	}
	busy := filter(a.children(q), func(child *queue) bool { return slices.ContainsFunc(requests, child.holds) })
	for _, child := range a.inSiblingOrder(busy, partition) {
		sorted = append(sorted, a.inOrder(child, partition, filter(requests, child.holds))...)
	}
	return sorted
}

func (a *Allocator) inSiblingOrder(siblings []*queue, partition string) []*queue {
	total := capacity(a.nodesOf(partition))
	size, share := map[*queue]ratio{}, map[*queue]ratio{}
	guaranteed := func(q *queue) bool { return size[q].num > 0 }
	under := func(q *queue) bool { return guaranteed(q) && share[q].num < share[q].den }
	for _, q := range siblings {
		whole := allowance(a.guaranteeOf, q, partition, total)
		if size[q] = a.share(whole, total); !guaranteed(q) {
			whole = total
		}
		share[q] = a.share(used(a.charged(q, partition)), whole)
	}
	return slices.SortedFunc(slices.Values(siblings), func(x, y *queue) int {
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

func (a *Allocator) inLeafOrder(leaf *queue, requests []*request) []*request {
	sorted := slices.SortedFunc(slices.Values(requests), fifo)
	if leaf.ordering() == events.OrderingFair {
		total, share := capacity(a.liveNodes()), map[*request]ratio{}
		for _, r := range requests {
			share[r] = a.share(used(a.ofApp(r)), total)
		}
		slices.SortStableFunc(sorted, func(x, y *request) int { return share[x].compare(share[y]) })
	}
	return sorted
}

func fifo(x, y *request) int {
	return cmp.Or(cmp.Compare(y.Priority, x.Priority), cmp.Compare(x.appBorn, y.appBorn), cmp.Compare(x.born, y.born))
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
