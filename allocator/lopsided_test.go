package allocator_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/test/naive"
)

// The random logs have few nodes and users. Here there are many nodes, of which none has more
// of both cpu and memory than another, and the users of a leaf are always near their limit.
func TestDecidesAsTheNaiveAllocatorOnManyUnlikeNodes(t *testing.T) {
	t.Parallel()
	const nodes = 60
	for seed, placement := range []events.Placement{events.PlacementSpread, events.PlacementPack} {
		random, a, model := rand.New(rand.NewPCG(uint64(seed), 0)), allocator.New(), naive.New()
		var seq uint64
		var granted []*events.Allocated
		send := func(sender string, body events.Body) {
			seq++
			in := events.Input{Seq: seq, Time: events.Time(seq * 100), Kind: body.Kind(), Sender: sender, Body: body}
			step := a.Step(in)
			if err := sameStep(in, unworded(step), model.Step(in)); err != nil {
				t.Fatalf("%s: %v", placement, err)
			}
			for _, d := range step {
				if fact, ok := d.Fact.(*events.Allocated); ok {
					granted = append(granted, fact)
				}
			}
		}
		send("admin", &events.Config{Placement: placement, Queues: []events.Queue{{Name: "default", MinUserPercent: new(events.Whole(10))}}})
		for n := range events.Quantity(nodes) {
			rack := events.Map[events.Values]{"rack": {fmt.Sprint("r", n%4)}}
			send(nodeName(int(n)), &events.Heartbeat{Resources: shape(1+n, nodes-n), Attributes: rack})
		}
		for i := range 150 {
			r := &events.Request{ID: fmt.Sprint("r", i), App: "app", Count: 1 + random.IntN(3)}
			r.Resources = shape(1+events.Quantity(random.IntN(nodes*2/3)), 1+events.Quantity(random.IntN(nodes*2/3)))
			if i%3 == 0 {
				r.Resources, r.Constraints = shape(1, 1), []events.Constraint{{Attribute: "rack", Limit: 1 + random.IntN(4)}}
			}
			if send(fmt.Sprint("user", random.IntN(6)), r); i%2 == 0 && len(granted) > 0 {
				ended := granted[random.IntN(len(granted))]
				send(ended.Node, &events.Complete{Allocation: ended.Allocation})
			}
		}
	}
}
