package allocator_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// The random logs have too few nodes, users and like requests to reach some shortcuts: searches for victims that leaves share,
// lanes that are parked at the user limit, and the waking of lanes when many nodes change. This cluster is still small
// enough for the invariants build to check.
func TestACrowdDecidesTheSameWithShortcuts(t *testing.T) {
	const nodes = 34
	for seed := range uint64(3) {
		config, random := withAllRules(), rand.New(rand.NewPCG(seed, 0))
		config.Queues = config.Queues[:2]
		for p := range config.Queues {
			config.Queues[p].Queues = config.Queues[p].Queues[:3]
		}
		c := newBenchCluster(t, nodes, config)
		c.place = func(app int) (queue, user string) {
			return fmt.Sprintf("root.p%d.q%d", app%6/3, app%3), fmt.Sprint("user", app/6%2)
		}
		for app := range 4 {
			c.step(c.request(6*(app%2)+app/2, events.Request{Resources: shape(32, 128), Count: 30 - 7*app}))
		}
		for range 300 {
			c.now += events.Time(random.IntN(1500))
			c.stepLikeRestored(t, c.crowdInput(random))
		}
	}
}

func (c *benchCluster) crowdInput(random *rand.Rand) events.Input {
	switch roll := random.IntN(100); {
	case roll < 30:
		size := events.Quantity(16 << random.IntN(3))
		return c.request(random.IntN(24), events.Request{Resources: shape(size, 4*size), Count: 1 + random.IntN(2)})
	case roll < 32:
		return c.request(random.IntN(24), events.Request{Resources: shape(32, 128), Count: c.nodes, Gang: true, Constraints: []events.Constraint{
			{Attribute: events.HostAttribute, Limit: 1},
		}})
	case roll < 70:
		ended := c.running[random.IntN(len(c.running))]
		return c.input(ended.node, &events.Complete{Allocation: ended.id})
	}
	return c.input("", &events.Tick{SpareNodes: true})
}

// stepLikeRestored checks that an allocator with no caches decides an input in the same way.
func (c *benchCluster) stepLikeRestored(t *testing.T, in events.Input) {
	restored, err := allocator.Restore(c.Image())
	if err != nil {
		t.Fatal(err)
	}
	c.seq++
	in.Seq, in.Time = c.seq, c.now
	got, want := c.Step(in), restored.Step(in)
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("input %d led to %d decisions, which differ from the %d of a restored allocator", in.Seq, len(got), len(want))
	}
	for _, d := range got {
		if fact, ok := d.Fact.(*events.Allocated); ok {
			c.running = append(c.running, running{fact.Allocation, fact.Node})
		}
	}
}
