package preempt

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// domain is the nodes that share a value of each of a request's "same" attributes, such as one rack.
type domain struct {
	values rules.Domain
	// size counts the seats that it would have if it were empty.
	size int
	// bounds has the nodes that might be cleared, the most promising first, and has marks them.
	bounds []bound
	has    map[state.NodeID]bool
	// mostSeats is an upper bound on what a plan could seat there. Loss is a guess at what that would lose.
	mostSeats int
	loss      int64
}

// domains returns those that might hold a plan, the most promising first. If the request need not choose one, it returns just nil.
func (d *draft) domains() []*domain {
	s := d.updatedSearch()
	if len(d.shape.Same) == 0 || d.r.Pending() == 1 {
		return []*domain{nil}
	}
	all, of := d.groupNodes()
	for _, b := range s.bounds {
		if d.isCurrent(&b) {
			for _, in := range of[b.node.ID] {
				in.bounds, in.has[b.node.ID] = append(in.bounds, b), true
			}
		}
	}
	for _, in := range all {
		d.appraise(in)
	}
	all = slices.DeleteFunc(all, func(in *domain) bool { return in.mostSeats < d.r.GangSize() })
	slices.SortFunc(all, func(a, b *domain) int {
		return cmp.Or(b.mostSeats-a.mostSeats, cmp.Compare(a.loss, b.loss), a.size-b.size, slices.Compare(a.values, b.values))
	})
	return all
}

// groupNodes returns the domains of the nodes that the request could use, and which of them each node is in.
func (d *draft) groupNodes() (all []*domain, of map[state.NodeID][]*domain) {
	byKey, of := map[string]*domain{}, map[state.NodeID][]*domain{}
	for id := range d.s.LiveNodes() {
		n := d.s.Node(id)
		d.Work++
		if !d.probe.LacksOnlyRoom(n, d.probe.Home) {
			continue
		}
		domains, _ := d.probe.DomainsOf(n)
		d.Work += len(domains)
		for _, values := range domains {
			in := byKey[values.Key()]
			if in == nil {
				in = &domain{values: values, has: map[state.NodeID]bool{}}
				byKey[values.Key()], all = in, append(all, in)
			}
			in.size, of[id] = in.size+d.seatsIfEmpty(n), append(of[id], in)
		}
	}
	return all, of
}

func (d *draft) seatsIfEmpty(n *state.Node) int {
	return min(d.s.Seats(d.shape, n, &state.Usage{}), d.probe.LeftOnHost(n), d.r.Pending())
}

// appraise supposes that each seat on a node would lose as little as its first.
func (d *draft) appraise(in *domain) {
	slices.SortFunc(in.bounds, func(a, b bound) int { return a.compare(&b.price) })
	for _, b := range in.bounds {
		seats := min(d.seatsIfEmpty(b.node), d.r.Pending()-in.mostSeats)
		in.mostSeats, in.loss = in.mostSeats+seats, resource.Sum(in.loss, resource.Ratio{Num: int64(seats), Den: 1}.Floor(b.loss))
	}
}

// searchOfDomain returns a search for this draft alone, which has only the nodes of its domain.
func (d *draft) searchOfDomain() *search {
	s := &search{bounds: slices.Clone(d.domain.bounds), seen: len(d.changed), outlook: d.searches[d.searchKey()].outlook}
	for i := range s.bounds {
		s.bounds[i].asOf = len(d.changed) // the drafts since have left the nodes as they were
	}
	heap.Init(&s.bounds)
	d.Work += len(s.bounds) / 4
	return s
}

// mayUse reports whether a node is in the draft's domain, if it has one.
func (d *draft) mayUse(n *state.Node) bool { return d.domain == nil || d.domain.has[n.ID] }
