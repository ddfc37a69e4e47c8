package allocator_test

import (
	"fmt"
	"testing"

	"github.com/allot/allot/events"
)

// hunt is a workload that was chosen to make single steps slow.
type hunt struct {
	name    string
	prepare func(b *testing.B) *benchCluster
	run     func(c *benchCluster)
}

func BenchmarkHunt(b *testing.B) {
	for _, h := range []hunt{
		{"own constraints", ownConstraints, releases(2000)},
		{"own preferences", ownPreferences, func(c *benchCluster) {
			for i := range 200 {
				c.timed(c.request(0, events.Request{Resources: shape(1, 1+events.Quantity(i%4))}))
			}
		}},
		{"10,000 queues", func(b *testing.B) *benchCluster { return manyQueues(b, false) }, releases(2000)},
		{"10,000 queues, joins", func(b *testing.B) *benchCluster { return manyQueues(b, false) }, joins(100)},
		{"10,000 template leaves", func(b *testing.B) *benchCluster { return manyQueues(b, true) }, func(c *benchCluster) {
			for app := range 100 {
				c.timed(c.request(manyOwners+app, events.Request{Resources: shape(4, 16)}))
			}
		}},
		{"10,000 users", manyUsers, releases(500)},
		{"limit, spread", emptyWith(events.PlacementSpread), placeLimited},
		{"limit, pack", emptyWith(events.PlacementPack), placeLimited},
		{"limit, churn", limitedApp, releases(500)},
		{"gang starts", emptyWith(events.PlacementPack), func(c *benchCluster) { c.mustGrant(largeGang(c), gangSize) }},
		{"gang reserves", reservingGang, releases(500)},
		{"gang preempts", hogged, func(c *benchCluster) {
			c.step(largeGang(c))
			for range 20 {
				c.now += 1000
				c.timed(c.input("", &events.Tick{SpareNodes: true}))
			}
		}},
		{"1,000 nodes lost", fullCluster, loseNodes},
		{"joins, a million wait", func(b *testing.B) *benchCluster { return millionWaiting(b, events.OrderingFIFO) }, joins(1000)},
		{"joins, a million wait, fair", func(b *testing.B) *benchCluster { return millionWaiting(b, events.OrderingFair) }, joins(1000)},
		{"lopsided nodes", lopsidedNodes, lopsidedAsks},
	} {
		b.Run(h.name, func(b *testing.B) { timeSteps(b, func() *benchCluster { return h.prepare(b) }, h.run) })
	}
}

func releases(count int) func(*benchCluster) {
	return func(c *benchCluster) { c.timeReleases(count) }
}

func joins(count int) func(*benchCluster) {
	return func(c *benchCluster) {
		for _, in := range c.joins(c.nodes, c.nodes+count) {
			c.mustGrant(in, 16)
		}
	}
}

func (c *benchCluster) mustGrant(in events.Input, want int) {
	if granted := c.timed(in); granted != want {
		c.b.Fatalf("%d allocations were granted, and not %d", granted, want)
	}
}

func emptyWith(placement events.Placement) func(*testing.B) *benchCluster {
	return func(b *testing.B) *benchCluster {
		return newBenchCluster(b, benchNodes, hundredLeaves(events.Config{Placement: placement}, events.Queue{}))
	}
}

func fullCluster(b *testing.B) *benchCluster {
	return newBenchCluster(b, benchNodes, usualConfig()).fillUp().backlog(shape(4, 16))
}

// ownConstraints has each waiting request name one host, or one rack less one host.
func ownConstraints(b *testing.B) *benchCluster {
	c := newBenchCluster(b, benchNodes, usualConfig()).fillUp()
	for i := range 51_000 {
		host := events.Values{nodeName(i % benchNodes), fmt.Sprint("gone-", i)}
		constraints := []events.Constraint{{Attribute: events.HostAttribute, In: host}}
		if i%2 == 0 {
			constraints = []events.Constraint{{Attribute: "rack", In: events.Values{fmt.Sprint("r", i/2%50)}}, {Attribute: events.HostAttribute, NotIn: host}}
		}
		c.step(c.request(i%benchApps, events.Request{Resources: shape(4, 16), Constraints: constraints}))
	}
	return c
}

// ownPreferences has 1,000 urgent tasks of one app each wait for a full host, while other nodes have room.
func ownPreferences(b *testing.B) *benchCluster {
	c := newBenchCluster(b, benchNodes, usualConfig())
	c.submit(1000, shape(64, 256))
	for _, full := range c.running {
		c.step(c.request(0, events.Request{Resources: shape(4, 16), Priority: 1, Prefer: &events.Preference{Hosts: []string{full.node}}}))
	}
	return c
}

const manyOwners = 10_000

// ownedByMany fills a cluster, and has 51,000 requests wait, from 10,000 apps.
func ownedByMany(b *testing.B, config events.Config, place func(app int) (queue, user string)) *benchCluster {
	c := newBenchCluster(b, benchNodes, config)
	c.place = place
	for i := range 16*benchNodes + 51_000 {
		c.step(c.request(i%manyOwners, events.Request{Resources: shape(4, 16)}))
	}
	return c
}

func manyQueues(b *testing.B, fromTemplate bool) *benchCluster {
	parent := events.Queue{Name: "all", Template: &events.Queue{}, MaxLeaves: new(2 * manyOwners)}
	for q := 0; q < manyOwners && !fromTemplate; q++ {
		parent.Template, parent.MaxLeaves = nil, nil
		parent.Queues = append(parent.Queues, events.Queue{Name: fmt.Sprint("q", q)})
	}
	return ownedByMany(b, events.Config{Queues: []events.Queue{parent}}, func(app int) (string, string) { return fmt.Sprint("root.all.q", app), "joe" })
}

// manyUsers has a user limit so low that every user is near it.
func manyUsers(b *testing.B) *benchCluster {
	config := events.Config{Queues: []events.Queue{{Name: "shared", MinUserPercent: new(events.Quantity(1).Number(events.CPU))}}}
	return ownedByMany(b, config, func(app int) (string, string) { return "shared", fmt.Sprint("user", app) })
}

func limited(c *benchCluster, count int) events.Input {
	return c.request(0, events.Request{Resources: shape(1, 2), Count: count, Constraints: []events.Constraint{
		{Attribute: events.HostAttribute, Limit: 24}, {Attribute: "rack", Limit: 2000},
	}})
}

func placeLimited(c *benchCluster) { c.mustGrant(limited(c, events.MaxCount), events.MaxCount) }

// limitedApp is at its limit in every rack, with more that waits.
func limitedApp(b *testing.B) *benchCluster {
	c := emptyWith(events.PlacementSpread)(b)
	c.steps([]events.Input{limited(c, events.MaxCount), limited(c, events.MaxCount)})
	return c
}

const gangSize = 4096

func largeGang(c *benchCluster) events.Input {
	return c.request(1, events.Request{
		Resources: shape(8, 32), Count: gangSize, Gang: true, Priority: 1,
		Constraints: []events.Constraint{{Attribute: events.HostAttribute, Limit: 1}},
	})
}

func reservingGang(b *testing.B) *benchCluster {
	c := newBenchCluster(b, benchNodes, hundredLeaves(events.Config{ReserveAfter: new(events.Duration(0))}, events.Queue{})).fillUp()
	c.step(largeGang(c))
	return c.backlog(shape(4, 16))
}

// hogged has one of two leaves hold everything.
func hogged(b *testing.B) *benchCluster {
	config := withAllRules()
	config.Queues = []events.Queue{{Name: "q0"}, {Name: "q1"}}
	c := newBenchCluster(b, benchNodes, config)
	c.place = func(app int) (string, string) { return fmt.Sprint("q", app%2), "joe" }
	c.step(c.request(0, events.Request{Resources: shape(4, 16), Count: 16 * benchNodes}))
	return c
}

func loseNodes(c *benchCluster) {
	c.now += 61_000
	for n := 1000; n < c.nodes; n++ {
		c.step(c.input(nodeName(n), &events.Heartbeat{}))
	}
	c.timed(c.input("", &events.Tick{}))
}

// millionWaiting has ten requests to an app.
func millionWaiting(b *testing.B, ordering events.Ordering) *benchCluster {
	c := newBenchCluster(b, 1000, hundredLeaves(events.Config{}, events.Queue{Ordering: ordering}))
	for i := range 16*c.nodes + 1_000_000 {
		c.step(c.request(i%100_000, events.Request{Resources: shape(4, 16)}))
	}
	return c
}

// lopsidedNodes has every other node short of cpu, and the rest short of memory.
func lopsidedNodes(b *testing.B) *benchCluster {
	c := newBenchCluster(b, benchNodes, usualConfig())
	for n := range benchNodes {
		c.step(c.request(n%benchApps, events.Request{Resources: []events.Resources{shape(63, 4), shape(1, 252)}[n%2]}))
	}
	return c
}

// lopsidedAsks each have their own shape, and fit on no node. Then a hundred nodes gain a little room at once.
func lopsidedAsks(c *benchCluster) {
	small := c.request(0, events.Request{Resources: shape(1, 1), Count: 100})
	c.step(small)
	for i := range 20_000 {
		r := events.Request{Resources: shape(4, 16)}
		r.Resources[events.Memory] += events.Quantity(i) * events.MiB
		c.mustGrant(c.request(i%benchApps, r), 0)
	}
	c.timed(c.input(small.Sender, &events.Cancel{Request: events.NewRequestID(small.Sender, small.Body.(*events.Request).ID)}))
}
