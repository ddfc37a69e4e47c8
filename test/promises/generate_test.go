package promises

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/allot/allot/events"
)

type generator struct {
	*rand.Rand
	story
	leaves []string
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// between is in whole seconds, so that events often coincide.
func (g *generator) between(least, most events.Time) events.Time {
	return least + events.Time(g.Int64N(int64((most-least)/second)+1))*second
}

// newGenerator makes a cluster with no work yet.
func newGenerator(seed uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.story = story{
		estimates: estimates(seed % 3), preempts: !g.oneIn(3),
		after: pick(g, 0, 10*second, 30*second), placement: pick(g, events.PlacementSpread, events.PlacementPack, events.PlacementDefrag),
		grace: pick(g, 0, 15*second, 15*second, 2*minute), reserveAfter: pick(g, 0, 30*second, 30*second, 2*minute),
		tick: pick(g, 0, 0, 10*second, minute), stopsAfter: pick(g, second, 10*second, hour, hour),
	}
	hasGPUs := !g.oneIn(3)
	for i := range 1 + g.IntN(5) {
		size := amounts{pick[int64](g, 4, 8, 8, 16) * device, pick[int64](g, 16, 32, 64) << 30}
		if hasGPUs {
			size[gpu] = pick[int64](g, 0, 2, 4, 4) * device
		}
		g.nodes = append(g.nodes, nodeSpec{fmt.Sprint("n", i), pick(g, "r1", "r2"), size})
	}
	g.queues = g.siblings("", pick(g, 1, 2, 2, 3, 3))
	return g
}

func (g *generator) siblings(parent string, count int) (queues []queueSpec) {
	for i := range count {
		q := queueSpec{name: parent + string(rune('a'+i)), capacity: pick(g, "1w", "1w", "2w", "3w")}
		switch {
		case g.oneIn(12):
			q.capacity = "0%"
		case g.oneIn(12):
			q.capacity = pick(g, "{gpu: 2}", "{cpu: 4}", "{cpu: 2, memory: 16Gi}")
		}
		if g.oneIn(4) {
			q.max = pick(g, "50%", "75%", "{cpu: 8}", "{gpu: 4}")
		}
		if g.oneIn(8) {
			q.priority = 1
		}
		if parent == "" && g.oneIn(3) {
			q.children = g.siblings(q.name, 2)
		} else {
			q.ordering = pick(g, "", "", "", events.OrderingFair, events.OrderingShort, events.OrderingStrict)
			q.unpreemptible, q.lendsNot = g.oneIn(12), g.oneIn(12)
			g.leaves = append(g.leaves, q.name)
		}
		queues = append(queues, q)
	}
	return queues
}

// job asks for some eighths of a node, and of each resource for up to as many.
func (g *generator) job(name string, eighths ...int64) job {
	n, part := pick(g, g.nodes...), pick(g, eighths...)
	j := job{user: pick(g, "ann", "bo", "cy"), name: name, queue: pick(g, g.leaves...), count: 1, run: g.between(20*second, pick(g, 2*minute, 10*minute, 20*minute))}
	for i := range j.ask {
		j.ask[i] = n.size[i] * pick(g, part, part, min(part, 1), 0) / 8
	}
	if j.ask[gpu] > device {
		j.ask[gpu] -= j.ask[gpu] % device
	}
	if j.ask == (amounts{}) {
		j.ask[0] = n.size[0] * part / 8
	}
	if g.oneIn(3) {
		j.count, j.gang = 2+g.IntN(3), g.oneIn(2)
		j.onePerHost, j.sameRack = g.oneIn(5), g.oneIn(8)
	}
	if g.oneIn(6) {
		j.rack = n.rack
	}
	switch {
	case g.estimates == rightEstimates:
		j.estimate = j.run
	case g.estimates == wrongEstimates && !g.oneIn(6):
		j.estimate = pick(g, second, j.run/10, j.run/2, j.run-second, j.run*2, j.run*5)
	}
	return j
}

func (g *generator) addJobs(count int, within events.Time) {
	for i := range count {
		j := g.job(fmt.Sprint("j", i), 1, 1, 2, 2, 4, 6, 8)
		j.at, j.priority = g.between(0, within), pick(g, 0, 0, 0, 0, 1, 2)
		g.jobs = append(g.jobs, j)
	}
	slices.SortStableFunc(g.jobs, func(a, b job) int { return cmp.Compare(a.at, b.at) })
}

// crowded has more work than the cluster can keep up with, for a while.
func crowded(seed uint64) *story {
	g := newGenerator(seed)
	g.addJobs(8+g.IntN(10*len(g.nodes)), pick(g, 5*minute, 20*minute))
	return &g.story
}

// hogged has one queue fill the cluster and reserve the rest, before the others ask for a little.
func hogged(seed uint64) *story {
	g := newGenerator(seed)
	g.preempts = true
	for i := range 8 + g.IntN(10*len(g.nodes)) {
		j := g.job(fmt.Sprint("j", i), 1, 2, 5, 6, 8, 8)
		j.at, j.queue = g.between(0, 10*minute), g.leaves[0]
		if g.oneIn(3) {
			j = g.job(j.name, 1, 1, 2)
			j.at = g.between(3*minute, 15*minute)
		}
		g.jobs = append(g.jobs, j)
	}
	slices.SortStableFunc(g.jobs, func(a, b job) int { return cmp.Compare(a.at, b.at) })
	return &g.story
}

// besieged has a few jobs, and streams of mostly smaller ones that begin before them and never stop.
func besieged(seed uint64) *story {
	g := newGenerator(seed)
	g.addJobs(1+g.IntN(4), 10*minute)
	for i := range 1 + g.IntN(4) {
		j := g.job(fmt.Sprint("s", i, "-"), 1, 1, 2, 2, 4, 8)
		j.at = g.between(0, 2*minute)
		g.streams = append(g.streams, stream{j, g.between(10*second, max(20*second, j.run/pick[events.Time](g, 1, 2, 8))), 1 + g.IntN(3)})
	}
	return &g.story
}

// oversized has a few jobs of one leaf that each take most of a node, and streams of smaller work in the other leaves.
func oversized(seed uint64) *story {
	g := newGenerator(seed)
	g.preempts, g.nodes, g.leaves = true, g.nodes[:min(len(g.nodes), pick(g, 1, 1, 2))], nil
	g.queues = g.siblings("", pick(g, 2, 2, 3))
	own := g.IntN(len(g.leaves))
	for i := range 1 + g.IntN(3) {
		j := g.job(fmt.Sprint("j", i), 6, 8, 8)
		j.at, j.queue = g.between(0, 10*minute), g.leaves[own]
		g.jobs = append(g.jobs, j)
	}
	slices.SortStableFunc(g.jobs, func(a, b job) int { return cmp.Compare(a.at, b.at) })
	for i := range 1 + g.IntN(2) {
		j := g.job(fmt.Sprint("s", i, "-"), 1, 2, 4)
		j.at, j.queue = g.between(0, 2*minute), pick(g, slices.Delete(slices.Clone(g.leaves), own, own+1)...)
		g.streams = append(g.streams, stream{j, g.between(10*second, 3*j.run), 1 + g.IntN(2)})
	}
	return &g.story
}

// simpler returns stories that each lack one thing.
func (s *story) simpler() (stories []*story) {
	change := func(edit func(*story)) {
		c := *s
		c.jobs, c.nodes, c.streams, c.queues = slices.Clone(s.jobs), slices.Clone(s.nodes), slices.Clone(s.streams), slices.Clone(s.queues)
		edit(&c)
		if c.String() != s.String() {
			stories = append(stories, &c)
		}
	}
	for i := range slices.Backward(s.jobs) {
		change(func(c *story) { c.jobs = slices.Delete(c.jobs, i, i+1) })
	}
	for i := range s.streams {
		change(func(c *story) { c.streams = slices.Delete(c.streams, i, i+1) })
	}
	for i := range s.nodes {
		change(func(c *story) { c.nodes = slices.Delete(c.nodes, i, i+1) })
	}
	for _, simplify := range jobSimplifications {
		for i := range s.jobs {
			change(func(c *story) { simplify(&c.jobs[i]) })
		}
		for i := range s.streams {
			change(func(c *story) { simplify(&c.streams[i].job) })
		}
	}
	for i, q := range s.queues {
		change(func(c *story) { c.queues[i].max = "" })
		change(func(c *story) {
			c.queues[i] = queueSpec{name: q.name, capacity: q.capacity, max: q.max, children: q.children}
		})
	}
	change(func(c *story) { c.tick = 0 })
	change(func(c *story) { c.stopsAfter = hour })
	return stories
}

var jobSimplifications = []func(*job){
	func(j *job) { j.count, j.gang, j.onePerHost, j.sameRack = 1, false, false, false },
	func(j *job) { j.rack, j.onePerHost, j.sameRack = "", false, false },
	func(j *job) { j.priority = 0 },
	func(j *job) { j.dropResource(2) },
	func(j *job) { j.dropResource(1) },
	func(j *job) { j.dropResource(0) },
}

func (j *job) dropResource(i int) {
	ask := j.ask
	ask[i] = 0
	if ask != (amounts{}) {
		j.ask = ask
	}
}
