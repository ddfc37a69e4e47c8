package rules

import (
	"fmt"
	"slices"
	"testing"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// gangOn returns the probe of a waiting gang, and an offer of one seat on a node for each set of attributes.
func gangOn(size int, constraints []events.Constraint, nodes ...events.Map[events.Values]) (*Probe, []Offer) {
	s := state.New(events.Config{}.WithDefaults())
	s.Apply(&events.Decision{N: 1, Fact: &events.Accepted{
		Request: "ann/gang", Queue: "root.default", App: "gang", Partition: events.DefaultPartition,
		Count: size, Gang: true, Resources: events.Resources{events.CPU: 1}, Constraints: constraints,
	}})
	var offers []Offer
	for i, attributes := range nodes {
		offers = append(offers, Offer{&state.Node{NodeDescription: &events.NodeDescription{Node: fmt.Sprint("n", i), Attributes: attributes}}, 1})
	}
	return new((&Cluster{State: s}).Probe(s.Request(s.FindRequest("ann/gang")))), offers
}

func inRack(racks ...string) events.Map[events.Values] {
	return events.Map[events.Values]{"rack": racks}
}

var sameRack = []events.Constraint{{Attribute: "rack", Same: true}}

func TestSeatTakesTheDomainThatIsCompleteFirst(t *testing.T) {
	p, offers := gangOn(2, sameRack, inRack("a"), inRack("b"), inRack("b"), inRack("b"), inRack("a"))
	if taken, result := p.Seat(offers); result != Seated || !slices.Equal(taken, offers[1:3]) {
		t.Errorf("Seat took %v, with the result %d", taken, result)
	}
	if domain, _, _ := p.SeatTightly(offers); !slices.Equal(domain, Domain{"a"}) {
		t.Errorf("the tightest rack is a, not %v", domain)
	}
}

func TestANodeMayBeOfferedTwice(t *testing.T) {
	p, offers := gangOn(3, []events.Constraint{{Attribute: "rack", Limit: 2}}, inRack("a"), inRack("b"))
	taken, _ := p.Seat([]Offer{offers[0], offers[0], offers[0], offers[1]})
	if !slices.Equal(taken, []Offer{offers[0], offers[0], offers[1]}) {
		t.Errorf("Seat took %v", taken)
	}
}

func TestATallyKeepsToTheValuesThatAllShare(t *testing.T) {
	p, offers := gangOn(9, sameRack, inRack("a", "b"), inRack("c"), inRack("b"), inRack("a"))
	tally := p.Tally()
	for i, want := range []int{2, 0, 2, 0} {
		if got := tally.Admit(offers[i].Node, 2); got != want {
			t.Errorf("node %d took %d members, not %d", i, got, want)
		}
	}
}

// Each trio of nodes has three racks, of which every node is in two. So a trio seats one member, and counting does not show that.
func TestASearchThatGivesUpProvesNothing(t *testing.T) {
	for trios, want := range map[int]Seating{3: Impossible, 40: Undecided} {
		var nodes []events.Map[events.Values]
		for i := range trios {
			a, b, c := fmt.Sprint(i, "a"), fmt.Sprint(i, "b"), fmt.Sprint(i, "c")
			nodes = append(nodes, inRack(a, b), inRack(b, c), inRack(a, c))
		}
		p, offers := gangOn(trios+1, []events.Constraint{{Attribute: "rack", Limit: 1}}, nodes...)
		if _, result := p.Seat(offers); result != want {
			t.Errorf("%d trios gave the result %d, not %d", trios, result, want)
		}
	}
}
