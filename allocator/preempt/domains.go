package preempt

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// domain is the nodes that share a value of each of a request's "same" attributes, such as one rack.
type domain struct {
	values rules.Domain
	// nodes lack nothing but room, and are in the order of their IDs.
	nodes []*state.Node
	// size counts the seats that it would have if it were empty.
	size int
	// bounds has the nodes that might be cleared, the most promising first.
	bounds []bound
	// mostSeats is an upper bound on what a plan could seat there. Loss is a guess at what that would lose.
	mostSeats int
	loss      int64
}

// domains returns those that might hold a plan, the most promising first. If the request need not choose one, it returns just nil.
func (d *draft) domains() []*domain {
	s := d.updatedSearch()
	if len(d.shape.Same) == 0 || d.r.Wanted() == 1 {
		return []*domain{nil}
	}
	all := d.groupNodes(s.bounds)
	for _, in := range all {
		d.appraise(in)
	}
	all = slices.DeleteFunc(all, func(in *domain) bool { return in.mostSeats < d.r.GangSize() })
	slices.SortFunc(all, func(a, b *domain) int {
		return cmp.Or(b.mostSeats-a.mostSeats, cmp.Compare(a.loss, b.loss), a.size-b.size, slices.Compare(a.values, b.values))
	})
	return all
}

// groupNodes sorts the nodes that the request could use, and their bounds, into domains.
func (d *draft) groupNodes(bounds []bound) (all []*domain) {
	var boundOn flat.Column[state.NodeID, *bound]
	for i := range bounds {
		if b := &bounds[i]; d.isCurrent(b) {
			*boundOn.At(b.node.ID) = b
		}
	}
	byKey, nodes := map[string]*domain{}, d.usableNodes()
	slices.SortFunc(nodes, func(a, b *state.Node) int { return cmp.Compare(a.ID, b.ID) })
	for _, n := range nodes {
		domains, _ := d.probe.DomainsOf(n)
		d.Work += 1 + len(domains)
		for _, values := range domains {
			in := byKey[values.Key()]
			if in == nil {
				in = &domain{values: values}
				byKey[values.Key()], all = in, append(all, in)
			}
			in.nodes, in.size = append(in.nodes, n), in.size+d.seatsIfEmpty(n)
			if b := *boundOn.At(n.ID); b != nil {
				in.bounds = append(in.bounds, *b)
			}
		}
	}
	return all
}

func (d *draft) seatsIfEmpty(n *state.Node) int {
	return min(d.s.Seats(d.shape, n, &state.Usage{}), d.probe.LeftOnHost(n), d.r.Wanted())
}

// appraise supposes that each seat on a node would lose as little as its first.
func (d *draft) appraise(in *domain) {
	slices.SortFunc(in.bounds, func(a, b bound) int { return a.compare(&b.price) })
	for _, b := range in.bounds {
		seats := min(d.seatsIfEmpty(b.node), d.r.Wanted()-in.mostSeats)
		in.mostSeats, in.loss = in.mostSeats+seats, resource.Sum(in.loss, resource.Ratio{Num: int64(seats), Den: 1}.Floor(b.loss))
	}
}

// searchOfDomain returns a search for this draft alone, which has only the nodes of its domain. Bounds in order are a heap.
func (d *draft) searchOfDomain() *search {
	s := &search{bounds: slices.Clone(d.domain.bounds), seen: len(d.changed), outlook: d.searches[d.searchKey()].outlook}
	for i := range s.bounds {
		s.bounds[i].asOf = len(d.changed) // the drafts since have left the nodes as they were
	}
	d.Work += len(s.bounds) / 4
	return s
}

// mayUse reports whether a node is in the draft's domain, if it has one.
func (d *draft) mayUse(n *state.Node) bool {
	if d.domain == nil {
		return true
	}
	_, found := slices.BinarySearchFunc(d.domain.nodes, n.ID, func(other *state.Node, id state.NodeID) int { return cmp.Compare(other.ID, id) })
	return found
}
