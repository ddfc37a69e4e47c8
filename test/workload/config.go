package workload

import (
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// layouts are trees of queues, each given by its leaves. Those named %user come from a template.
var layouts = [][]string{
	{"default"},
	{"default", "a"},
	{"default", "a", "b", "c"},
	{"default", "a.one", "a.two"},
	{"a.one", "a.two", "b.one", "b.deep.three"},
	{"default", "people.%user"},
	{"a", "people.staff", "people.%user"},
}

var principals = []string{"ann", "bob", "@team", "@team", "*"}

// configure sends a random config, which usually keeps the tree of queues.
func (g *generator) configure() {
	if g.chance(15) {
		g.layout = g.IntN(len(layouts))
	}
	leaves := layouts[g.layout]
	c := &events.Config{
		Calculator:  pick(g, "", events.CalculatorDominant, events.CalculatorDominant, events.CalculatorMemory),
		Placement:   pick(g, "", events.PlacementSpread, events.PlacementPack, events.PlacementDefrag),
		NodeTimeout: pick(g, nil, seconds(g, 0, 10, 30)),
		Groups:      events.Map[[]string]{"team": some(g, users...)},
		Admins:      pick(g, nil, []string{"root"}),
		Queues:      g.newQueues(leaves),
	}
	c.LocalityWait, c.BorrowWait = pick(g, nil, seconds(g, 0, 1, 10)), pick(g, nil, seconds(g, 0, 2, 20))
	c.ReserveAfter, c.Preemption = pick(g, nil, seconds(g, 0), seconds(g, 0, 2, 10)), g.newPreemption()
	if g.sometimes("gpu cluster", 35) {
		c.Placement = events.PlacementDefrag
	}
	if g.chance(60) {
		c.SharedPartitions = some(g, partitions...)
	}
	if g.rivalry && g.chance(70) {
		c.ReserveAfter = seconds(g, 0)
	}
	if g.rivalry && g.emphasis["partitions"] > 0 {
		c.SharedPartitions = partitions
	}
	if g.sometimes("min_allocation", 25) {
		c.MinAllocation = pick(g,
			events.Resources{events.Memory: gibs(g, 1, 2)},
			events.Resources{events.CPU: events.Unit, events.Memory: events.GiB, events.GPU: units(g, 1, 4) / 2})
	}
	if g.chance(70) {
		c.Mappings = []events.Mapping{
			{Group: "team", Queue: pick(g, leaves...)},
			{User: pick(g, "*", "*", "bob"), Queue: "root." + pick(g, leaves...)},
		}
	}
	g.addBatchConfig(c)
	if turn := len(g.log) % 8; turn < len(g.versions) && turn < 2 {
		c.Replaces = g.versions[len(g.versions)-1-turn] // the one in force, or the one before it
	}
	g.send("root", c)
}

func (g *generator) newPreemption() *events.Preemption {
	if g.chance(15) {
		return nil
	}
	p := &events.Preemption{
		Enabled: g.chance(15) || g.sometimes("preemption", 60),
		After:   pick(g, nil, seconds(g, 0), seconds(g, 0, 1, 5)),
		Grace:   pick(g, nil, seconds(g, 0, 0, 2, 5, 600)),
	}
	if g.rivalry {
		p.MaxTurn = pick(g, nil, seconds(g, 0, 30, 90, 90, 200, 600))
		p.After = pick(g, p.After, p.After, seconds(g, 120, 3600)) // so that reservations last
	}
	return p
}

// leavesOf returns the paths of all leaves among queues and their descendants.
func leavesOf(queues []events.Queue) (paths []string) {
	for _, q := range queues {
		below := leavesOf(q.Queues)
		if q.Template != nil {
			below = append(below, "%user")
		}
		for _, path := range below {
			paths = append(paths, q.Name+"."+path)
		}
		if len(below) == 0 {
			paths = append(paths, q.Name)
		}
	}
	return paths
}

// newQueues builds a tree of random queues from the paths of its leaves.
func (g *generator) newQueues(paths []string) (queues []events.Queue) {
	var names []string
	below := map[string][]string{}
	for _, path := range paths {
		name, rest, isParent := strings.Cut(path, ".")
		if name != "%user" && !slices.Contains(names, name) {
			names = append(names, name)
		}
		if isParent {
			below[name] = append(below[name], rest)
		}
	}
	for _, name := range names {
		q := g.newQueue(100 / len(names))
		q.Name, q.Queues = name, g.newQueues(below[name])
		if slices.Contains(below[name], "%user") {
			q.Template = new(g.newQueue(60))
			g.addBatchRules(q.Template)
		}
		g.addBatchRules(&q)
		queues = append(queues, q)
	}
	return queues
}

func (g *generator) newQueue(maxPercent int) events.Queue {
	q := events.Queue{Capacity: g.newCapacityShare(maxPercent), Max: g.newMax()}
	if g.sometimes("queue priorities", 25) {
		q.Priority = g.IntN(3)
	}
	if g.sometimes("orderings", 45) {
		q.Ordering = pick(g, events.OrderingFIFO, pick(g, events.OrderingFair, events.OrderingStrict), events.OrderingFair,
			events.OrderingStrict, events.OrderingShort)
	}
	if g.sometimes("fair", 5) {
		q.Ordering = events.OrderingFair
	}
	if g.sometimes("app limits", 25) {
		q.MaxRunningApps = new(pick(g, 0, 1, 1, 2, 2, 3, 4))
	}
	g.addPartitions(&q, maxPercent)
	g.addUserLimit(&q)
	g.addAdmission(&q)
	g.addContention(&q)
	return q
}

func (g *generator) addContention(q *events.Queue) {
	if g.sometimes("protection", 15) {
		q.Preemptible = new(g.chance(25))
	}
	if g.sometimes("no backfill", 15) {
		q.Backfill = new(g.chance(25))
	}
	if g.sometimes("max_run", 12) {
		q.MaxRun = seconds(g, 0, 3, 10, 30, 600)
	}
}

func (g *generator) addPartitions(q *events.Queue, maxPercent int) {
	if g.sometimes("access", 25) {
		q.Partitions = new(pick(g, []string{}, []string{"*"}, some(g, partitions...)))
		if len(*q.Partitions) > 0 && (*q.Partitions)[0] != "*" && g.chance(40) {
			q.DefaultPartition = (*q.Partitions)[0]
		}
	}
	q.OnPartition = events.Map[events.PartitionShare]{}
	for _, partition := range partitions {
		if g.sometimes("shares of partitions", 45) {
			q.OnPartition[partition] = events.PartitionShare{Capacity: g.newCapacityShare(maxPercent), Max: g.newMax()}
		}
	}
}

func (g *generator) addUserLimit(q *events.Queue) {
	if g.sometimes("user limits", 30) {
		q.MinUserPercent = new(events.Whole(pick(g, 0, 10, 25, 50, 100)))
	}
	if g.sometimes("user limits", 20) {
		q.UserLimitFactor = new(halves(g, 1, 2, 2, 3, 8))
	}
	if g.chance(25) {
		q.UserWeights = events.Map[events.Number]{pick(g, users...): halves(g, 0, 1, 3, 4)}
	}
}

func halves(g *generator, choices ...events.Quantity) events.Number {
	return (units(g, choices...) / 2).Number(events.CPU)
}

func (g *generator) addAdmission(q *events.Queue) {
	const feature = "admission"
	if g.sometimes(feature, 3) {
		q.State = pick(g, events.QueueStopped, events.QueueRunning)
	}
	if g.sometimes(feature, 8) {
		q.Allow = new(some(g, principals...))
	}
	if g.sometimes(feature, 20) {
		q.Admins = some(g, principals...)
	}
	if g.sometimes(feature, 10) {
		q.MaxAllocation = pick(g, events.Resources{events.CPU: units(g, 2, 4)}, events.Resources{events.Memory: gibs(g, 3), events.GPU: 1500})
	}
	if g.sometimes(feature, 10) {
		q.MaxPriority = new(g.IntN(3))
	}
	if g.sometimes(feature, 10) {
		q.MaxPending = new(g.IntN(8))
	}
}

func portion(basis events.Basis, n int) events.Portion {
	return events.Portion{Basis: basis, Number: events.Whole(n)}
}

func (g *generator) newAmounts() map[string]events.Portion {
	amounts := map[string]events.Portion{
		events.CPU:    portion(events.Absolute, pick(g, 0, 2, 3, 6, 12, 40)),
		events.Memory: {Number: gibs(g, 4, 8, 20, 100).Number(events.Memory)},
	}
	if g.chance(30) {
		amounts[pick(g, events.GPU, "fpga")] = portion(events.Absolute, g.IntN(3))
	}
	if g.chance(30) {
		delete(amounts, pick(g, events.CPU, events.Memory))
	}
	return amounts
}

func (g *generator) newCapacityShare(maxPercent int) *events.Share {
	percent := portion(events.Percent, pick(g, 0, maxPercent/3, maxPercent, maxPercent))
	weight := portion(events.Weight, g.IntN(4))
	mixed := g.newAmounts()
	mixed[events.Memory] = pick(g, percent, weight)
	return pick(g, nil, nil, &events.Share{All: percent}, &events.Share{All: percent}, &events.Share{All: weight},
		&events.Share{Each: g.newAmounts()}, &events.Share{Each: mixed})
}

func (g *generator) newMax() *events.Share {
	if !g.sometimes("maxes", 30) {
		return nil
	}
	if g.rivalry && g.chance(80) {
		return &events.Share{All: portion(events.Percent, pick(g, 40, 50, 60, 75))} // high enough that nodes run out too
	}
	percent := portion(events.Percent, pick(g, 0, 25, 33, 50, 50, 75, 90, 100))
	return pick(g, &events.Share{All: percent}, &events.Share{All: percent}, &events.Share{Each: g.newAmounts()},
		&events.Share{Each: map[string]events.Portion{pick(g, events.CPU, events.Memory, events.GPU): percent}})
}
