package workload

import (
	"slices"

	"github.com/allot/allot/events"
)

// failOnFaultyNode fails work on a node, and the work that takes its place. It is most often the same node.
func (g *generator) failOnFaultyNode() {
	if len(g.running) > 0 && (g.faulty == "" || g.chance(15)) {
		g.faulty = pick(g, g.running...).Node
	}
	g.failSome(func(a events.Grant) bool { return a.Node == g.faulty })
}

// failEverywhere fails one request's work wherever it starts, as a typo does.
func (g *generator) failEverywhere() {
	request := g.anyAllocation().Request
	g.failSome(func(a events.Grant) bool { return a.Request == request })
}

func (g *generator) failSome(fails func(events.Grant) bool) {
	report := events.Complete{ExitCode: 1}
	if g.chance(40) {
		report = events.Complete{FailedToStart: true, ExitCode: pick(g, 0, 127), Reason: pick(g, "", "no such image", " disk\n full ")}
	}
	for range 1 + g.IntN(6) {
		for _, a := range slices.Backward(g.running) {
			if fails(a) {
				report.Allocation = a.Allocation
				g.send(a.Node, &report)
				break
			}
		}
	}
}

// crashNode keeps one node silent for as long as any config's timeout, and then lets it come back or not.
func (g *generator) crashNode() {
	crashed := g.anyAllocation().Node
	g.now += pick[events.Time](g, 10_000, 30_000, 60_000)
	for _, node := range g.nodes[:min(len(g.nodes), 8)] {
		if node != crashed {
			g.send(node, &events.Heartbeat{})
		}
	}
	g.send("", &events.Tick{SpareNodes: len(g.nodes) > 8})
	if h, known := g.described[crashed]; known && g.chance(80) {
		g.send(crashed, &h)
	}
}

// reportHealth says that a node or some of its GPUs are unhealthy, or that they no longer are.
func (g *generator) reportHealth() {
	node := pick(g, g.nodes...)
	h := pick(g, g.described[node], g.described[node], events.Heartbeat{})
	if g.chance(65) {
		h.Unhealthy = &events.Unhealthy{Reason: pick(g, "", "Xid 79", "too\thot"), GPUs: g.someDevices(node)}
	}
	g.send(node, &h)
}

// someDevices returns none, which is the whole node, or some that it most likely has.
func (g *generator) someDevices(node string) []int {
	devices := int(g.described[node].Resources[events.GPU] / events.Unit)
	if devices == 0 && g.chance(95) || g.chance(35) {
		return nil
	}
	return []int{g.IntN(max(1, devices)), g.IntN(devices + 1)}[:1+g.IntN(2)]
}

func (g *generator) planMaintenance() {
	m := &events.Maintenance{Node: pick(g, g.nodes...), Mode: pick(g, events.ModeCordon, events.ModeDrain, events.ModeDrain), Reason: pick(g, "", "firmware")}
	m.GPUs = g.someDevices(m.Node)
	m.From, m.Until = g.newPeriod()
	if g.chance(20) {
		m.Until = 0
	}
	if len(g.windows) > 0 && g.chance(30) {
		earlier := pick(g, g.windows...)
		m = &events.Maintenance{Node: earlier.Node, Mode: events.ModeNone, GPUs: pick(g, earlier.GPUs, g.someDevices(earlier.Node)), From: pick(g, 0, earlier.From)}
	} else {
		g.windows = append(g.windows, m)
	}
	g.send("root", m)
}

// newPeriod sometimes leaves out the beginning.
func (g *generator) newPeriod() (from, until events.Time) {
	from = g.soon()
	until = from + pick[events.Time](g, 1000, 5000, 20_000, 120_000, 1_000_000)
	g.deadlines = append(g.deadlines, until)
	return pick(g, 0, from, from, from), until
}

func (g *generator) book() {
	b := &events.Booking{ID: pick(g, "class", "demo", "deadline", "visit"), Cancel: g.chance(20)}
	if !b.Cancel {
		b.Nodes, b.Users = some(g, g.nodes...), some(g, "ann", "bob", "cy.d", "@team")
		b.From, b.Until = g.newPeriod()
	}
	g.send(pick(g, "root", "root", "ann"), b)
}
