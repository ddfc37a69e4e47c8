package rules

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// same applies "same" constraints: a node must have a value of the attribute that the request's running allocations share.
// If their nodes have been relabelled so that they share none, the values that most of them have count.
// Until one runs, a clearing counts instead: a start anywhere else would waste the rest of that.
//
// A request that it has stopped is woken when an allocation of its app ends, since the last to end frees it to go anywhere.
var same = Check{
	Code:    events.CheckSame,
	Kind:    Blocking,
	Applies: func(s *state.State, r *state.Request) bool { return len(s.Shape(r.Shape).Same) > 0 },
	Reads:   ReadsApp | ReadsRequest,
	Wakes:   NodeDescribed | AppFreed,
	Fails: func(p *Probe, n *state.Node) (failures Failures) {
		for i, attribute := range p.Shape.Same {
			values := n.Values(attribute) // a node with none fails the constraint check instead
			failures |= FailsIf(len(values) > 0 && !slices.ContainsFunc(values, func(v string) bool { return p.mayJoin(i, v) })) << i
		}
		return failures
	},
	Explain: func(p *Probe, _ *state.Node, i int) events.Reason { return events.Reason{Key: p.Shape.Same[i]} },
}

// mayJoin reports whether the request may use a value of its i-th "same" attribute.
func (p *Probe) mayJoin(i int, value string) bool {
	if p.Domain != nil {
		return p.Domain[i] == value
	}
	if p.ifEmpty {
		return true
	}
	if c := anchorOf(p.Cluster.State, p.Request); c != nil {
		return slices.Contains(p.Cluster.Node(c.Spots[0].Node).Values(p.Shape.Same[i]), value)
	}
	return p.Cluster.IsCommonest(p.Request, p.Shape.Same[i], value)
}

// anchorOf returns the clearing that keeps a request with a "same" constraint to its values, or nil. A gang starts whole, and needs none.
func anchorOf(s *state.State, r *state.Request) *state.Claim {
	if !r.IsHeld() || r.Gang || r.Running > 0 {
		return nil
	}
	return s.Claim(r.Claims[0])
}

// Domain has a value for each of a request's "same" attributes. It stands for the nodes that have all of them, such as one rack.
type Domain []string

// mostDomains is how many domains a node may be in before the combinations of its values are cut short.
const mostDomains = 64

// DomainsOf returns the domains of a node that the request may use, and whether those are all of them.
func (p *Probe) DomainsOf(n *state.Node) (domains []Domain, all bool) {
	domains, all = []Domain{nil}, true
	for i, attribute := range p.Shape.Same {
		var longer []Domain
		for _, domain := range domains {
			if len(longer) >= mostDomains {
				all = false
				break
			}
			for _, value := range n.Values(attribute) {
				if p.mayJoin(i, value) {
					longer = append(longer, append(slices.Clip(domain), value))
				}
			}
		}
		domains = longer
	}
	return domains, all
}

// Key returns a string that no other domain of the request has.
func (d Domain) Key() (key string) {
	if len(d) == 1 {
		return d[0]
	}
	return string(state.AppendTexts(nil, d...))
}

// domainRoom is the offers in one domain.
type domainRoom struct {
	Domain
	offers []int // indexes, in order
	seats  int
	// gpuSeats counts the seats that would put work that needs no GPU beside free GPUs.
	gpuSeats int
	reach    Reach // of its best node
}

// byDomain groups offers, and says whether it found every domain. A request with no "same" constraint has just one.
func (p *Probe) byDomain(offers []Offer) (rooms []*domainRoom, all bool) {
	byKey, all := map[string]*domainRoom{}, true
	for i, offer := range offers {
		domains, whole := p.DomainsOf(offer.Node)
		all = all && whole
		p.Cluster.Effort += int64(len(domains))
		for _, domain := range domains {
			room := byKey[domain.Key()]
			if room == nil {
				room = &domainRoom{Domain: domain, reach: Anywhere}
				byKey[domain.Key()], rooms = room, append(rooms, room)
			}
			room.offers, room.seats, room.reach = append(room.offers, i), room.seats+offer.Seats, min(room.reach, p.ReachOf(offer.Node))
			if p.Shape.Ask.At(resource.GPU) == 0 && HasFreeGPU(offer.Node) {
				room.gpuSeats += offer.Seats
			}
		}
	}
	return rooms, all
}

// sortTightestFirst orders domains for some allocations: those with a preferred place, then those that need
// no node with free GPUs, then by the fewest seats, and then by their values.
func sortTightestFirst(rooms []*domainRoom, allocations int) {
	needsGPUNodes := func(r *domainRoom) int { return min(1, max(0, min(allocations, r.seats)-(r.seats-r.gpuSeats))) }
	slices.SortFunc(rooms, func(a, b *domainRoom) int {
		return cmp.Or(cmp.Compare(a.reach, b.reach), cmp.Compare(needsGPUNodes(a), needsGPUNodes(b)),
			cmp.Compare(a.seats, b.seats), slices.Compare(a.Domain, b.Domain))
	})
}

// mostChoices bounds how many allocations of one request choose a domain, since each choice looks at every node.
const mostChoices = 32

// ChoosesDomain reports whether a request that is not a gang must call [Probe.ChooseDomain] for its next allocation.
// The first does. A later one does if the nodes so far have several values in common.
func (p *Probe) ChoosesDomain() bool {
	return p.Request.Running < mostChoices &&
		slices.ContainsFunc(p.Shape.Same, func(attribute string) bool { return p.Cluster.SharedByAll(p.Request, attribute) != 1 })
}

// ChooseDomain returns the tightest of the domains that take the most of a request's waiting allocations, or nil if none takes any.
func (p *Probe) ChooseDomain(offers []Offer) (best Domain) {
	s, most, waiting := p.newSeater(offers), 0, p.Request.Wanted()
	sortTightestFirst(s.rooms, waiting)
	for _, room := range s.rooms {
		if min(room.seats, waiting) <= most {
			continue
		}
		if taken := s.arrangementIn(room).fillGreedily(waiting); taken > most {
			best, most = room.Domain, taken
		}
	}
	return best
}
