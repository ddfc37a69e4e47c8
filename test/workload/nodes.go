package workload

import (
	"fmt"

	"github.com/allot/allot/events"
)

var (
	partitions      = []string{"x", "y"}
	racks           = []string{"r0", "r1", "r2"}
	zones           = []string{"east", "west", "north"}
	customResources = []string{events.Disk, "fpga", "example.com/licence", "tpu"}
)

// nameNodes chooses the cluster's size. About one in ten is large, so that more nodes can gain room at once than an index tracks individually.
func (g *generator) nameNodes() {
	count := 1 + g.IntN(7)
	if g.contended {
		count = 2 + g.IntN(4)
	} else if g.chance(25) && g.theme == nil {
		count = 40 + g.IntN(20)
	}
	for i := range count {
		g.nodes = append(g.nodes, fmt.Sprint("n", i))
	}
}

func units(g *generator, choices ...events.Quantity) events.Quantity {
	return pick(g, choices...) * events.Unit
}

func gibs(g *generator, choices ...events.Quantity) events.Quantity {
	return pick(g, choices...) * events.GiB
}

func (g *generator) addCustom(resources events.Resources, amounts ...events.Quantity) {
	name := pick(g, customResources...)
	resources[name] = units(g, amounts...)
	if events.CountsBytes(name) {
		resources[name] = gibs(g, amounts...)
	}
}

func (g *generator) newCapacity() events.Resources {
	capacity := events.Resources{events.CPU: units(g, 2, 4, 4, 8, 10), events.Memory: gibs(g, 4, 8, 8, 16)}
	if g.sometimes("gpus", 40) || g.sometimes("gpu cluster", 40) {
		capacity[events.GPU] = units(g, 1, 2, 4)
	}
	if g.sometimes("custom resources", 35) {
		g.addCustom(capacity, 1, 2, 4)
	}
	if g.sometimes("node lacks a resource", 4) {
		delete(capacity, pick(g, events.CPU, events.Memory))
	}
	if g.sometimes("many resources", 1) {
		family := g.IntN(2)
		for i := range 27 {
			capacity[fmt.Sprint("rare", family, "-", i)] = events.Unit
		}
	}
	return capacity
}

func (g *generator) newAttributes() events.Map[events.Values] {
	attributes := events.Map[events.Values]{}
	if g.chance(85) {
		attributes[events.RackAttribute] = events.Values{pick(g, racks...)}
	}
	if g.chance(60) {
		attributes["zone"] = some(g, zones...)
	}
	if g.sometimes("dedicated", 12) {
		attributes[events.DedicatedAttribute] = some(g, "ann", "ann/db", "bob", "*/batch")
	}
	return attributes
}

func (g *generator) newPartition() string {
	if g.sometimes("partitions", 30) {
		return pick(g, partitions...)
	}
	return ""
}

// newDescription describes a new node, or changes at most one thing about a known one.
func (g *generator) newDescription(node string) *events.Heartbeat {
	h, known := g.described[node]
	change := g.IntN(4)
	if !known || change == 0 {
		h.Resources = g.newCapacity()
	}
	if !known || change == 1 {
		h.Attributes = g.newAttributes()
	}
	if !known || change == 2 {
		h.Partition = g.newPartition()
	}
	g.described[node] = h
	return &h
}

func (g *generator) describeNode() {
	node := pick(g, g.nodes...)
	h := g.newDescription(node)
	if g.chance(20) {
		h.Running = g.runningOn(node)
	}
	g.send(node, h)
}

func (g *generator) heartbeat() {
	node, h := pick(g, g.nodes...), &events.Heartbeat{}
	if g.chance(70) {
		h.Running = g.runningOn(node)
	}
	g.send(node, h)
}

// runningOn lists most of a node's allocations, and sometimes one that has ended.
func (g *generator) runningOn(node string) []events.AllocationID {
	listed := []events.AllocationID{}
	for _, a := range g.running {
		if a.Node == node && g.chance(70) {
			listed = append(listed, a.Allocation)
		}
	}
	if len(g.ended) > 0 && g.chance(20) {
		listed = append(listed, pick(g, g.ended...).Allocation)
	}
	return listed
}

// keepAllAlive also brings back the nodes that were lost.
func (g *generator) keepAllAlive() {
	for _, node := range g.nodes {
		if h, known := g.described[node]; known && g.chance(90) {
			g.send(node, &h)
		}
	}
}

func (g *generator) maintain() {
	mode := pick(g, events.ModeCordon, events.ModeDrain, events.ModeNone, events.ModeNone, events.ModeRemove)
	if g.contended && g.chance(50) {
		mode = events.ModeNone
	}
	g.send("root", &events.Maintenance{Node: pick(g, g.nodes...), Mode: mode})
}

func (g *generator) complete() {
	a := g.anyAllocation()
	if g.chance(3) {
		a.Node = pick(g, g.nodes...)
	}
	g.send(a.Node, &events.Complete{Allocation: a.Allocation, ExitCode: pick(g, 0, 0, 0, 0, 1), Stopped: g.chance(10)})
}

// runToEnd moves on to about when some work is expected to end. That work then completes, or a tick finds it still running.
func (g *generator) runToEnd() {
	a := g.anyAllocation()
	if end := g.ends[a.Allocation] + pick[events.Time](g, -2000, -1, 0, 0, 1); end > g.now && end < g.now+3_600_000 {
		g.now = end
	}
	if g.chance(50) {
		g.tick()
		return
	}
	g.send(a.Node, &events.Complete{Allocation: a.Allocation})
}

// stopWarned ends an allocation that has been told to stop. Sometimes it reports a normal completion instead.
func (g *generator) stopWarned() {
	if len(g.warned) > 0 {
		w := pick(g, g.warned...)
		g.send(w.Node, &events.Complete{Allocation: w.Allocation, ExitCode: pick(g, 0, 0, 143), Stopped: g.chance(85)})
	}
}
