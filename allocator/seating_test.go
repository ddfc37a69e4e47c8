package allocator_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// puzzle is a small empty cluster, and a gang of members that take one cpu each.
type puzzle struct {
	nodes []events.Heartbeat
	gang  events.Request
}

func newPuzzle(seed uint64) (p puzzle) {
	random, attributes := rand.New(rand.NewPCG(seed, 0)), []string{"rack", "feed", "net"}
	for range 2 + random.IntN(7) {
		n := events.Heartbeat{Resources: events.Resources{events.CPU: events.Quantity(1+random.IntN(3)) * events.Unit}, Attributes: events.Map[events.Values]{}}
		for _, attribute := range attributes {
			for _, value := range random.Perm(4)[:[]int{0, 1, 1, 1, 1, 1, 1, 1, 2, 2}[random.IntN(10)]] {
				n.Attributes[attribute] = append(n.Attributes[attribute], fmt.Sprint("v", value))
			}
		}
		p.nodes = append(p.nodes, n)
	}
	p.gang = events.Request{ID: "gang", Resources: events.Resources{events.CPU: events.Unit}, Count: 2 + random.IntN(4), Gang: true}
	for _, attribute := range append(attributes, events.HostAttribute) {
		switch roll := random.IntN(10); {
		case roll < 5:
			p.gang.Constraints = append(p.gang.Constraints, events.Constraint{Attribute: attribute, Limit: 1 + roll%2})
		case roll < 7 && attribute != events.HostAttribute:
			p.gang.Constraints = append(p.gang.Constraints, events.Constraint{Attribute: attribute, Same: true})
		}
	}
	return p
}

// allows reports whether members may be on the nodes with the given indexes.
func (p *puzzle) allows(members []int) bool {
	for _, c := range p.gang.Constraints {
		counts, most := map[string]int{}, 0
		for _, i := range members {
			values := p.nodes[i].Attributes[c.Attribute]
			if c.Attribute == events.HostAttribute {
				values = events.Values{fmt.Sprint(i)}
			}
			if len(values) == 0 {
				return false
			}
			for _, value := range values {
				counts[value]++
				most = max(most, counts[value])
			}
		}
		if c.Same && most < len(members) || c.Limit > 0 && most > c.Limit {
			return false
		}
	}
	used := make([]events.Quantity, len(p.nodes))
	for _, i := range members {
		used[i] += events.Unit
	}
	return !slices.ContainsFunc(members, func(i int) bool { return used[i] > p.nodes[i].Resources[events.CPU] })
}

// most returns the size of the largest arrangement that adds to some members, on the nodes from an index on.
func (p *puzzle) most(members []int, from int) int {
	most := len(members)
	for i := from; i < len(p.nodes) && most < p.gang.Count; i++ {
		if more := append(slices.Clip(members), i); p.allows(more) {
			most = max(most, p.most(more, i))
		}
	}
	return most
}

// submit returns the nodes that the gang starts on, and its veto if it waits.
func (p *puzzle) submit() (members []int, veto *events.Vetoed) {
	a := allocator.New()
	for i := range p.nodes {
		a.Step(events.Input{Seq: uint64(i + 1), Time: 1, Kind: events.InputHeartbeat, Sender: fmt.Sprint(i), Body: &p.nodes[i]})
	}
	for _, d := range a.Step(events.Input{Seq: uint64(len(p.nodes) + 1), Time: 1, Kind: events.InputRequest, Sender: "ann", Body: &p.gang}) {
		switch fact := d.Fact.(type) {
		case *events.Allocated:
			members = append(members, int(fact.Node[0]-'0'))
		case *events.Vetoed:
			veto = fact
		}
	}
	return members, veto
}

func TestAGangNeverFitsJustWhenBruteForceFindsNoArrangement(t *testing.T) {
	t.Parallel()
	started, refused := 0, 0
	for seed := *firstSeed; seed < *firstSeed+200**seedCount; seed++ {
		p := newPuzzle(seed)
		members, veto := p.submit()
		switch most := p.most(nil, 0); {
		case most == p.gang.Count && len(members) == most && p.allows(members):
			started++
		case most < p.gang.Count && veto != nil && veto.Verdict == events.VerdictNeverFits && veto.Limits[len(veto.Limits)-1].Limit == events.Whole(most):
			refused++
		default:
			t.Fatalf("seed %d: %d members fit; the gang is on %v, with the veto %s\n%s\n%s", seed, most, members, asJSON(veto), asJSON(p.gang), asJSON(p.nodes))
		}
	}
	if min(started, refused) < (started+refused)/5 {
		t.Errorf("the puzzles are lopsided: %d gangs started, and %d never fit", started, refused)
	}
}
