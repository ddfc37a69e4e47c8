// Package workload makes seeded random input logs that put a small cluster
// through every rule in a few hundred inputs.
//
// To add a kind of input, add a row to moves. To add a key, set it under [generator.sometimes], which
// leaves each feature out of some logs and makes it common in others, so that rare combinations come up.
package workload

import (
	"encoding/json"
	"math/rand/v2"
	"slices"

	"github.com/allot/allot/events"
)

// Decider is an allocator's Step. The generator watches its decisions, so that later inputs can refer to what runs and waits.
type Decider func(events.Input) []events.Decision

// move is a thing that can happen next, with its base weight.
type move struct {
	weight int
	make   func(*generator)
}

var moves = []move{
	{30, (*generator).submit},
	{14, (*generator).complete},
	{18, (*generator).tick},
	{4, (*generator).stopWarned},
	{7, (*generator).describeNode},
	{4, (*generator).heartbeat},
	{5, (*generator).update},
	{3, (*generator).release},
	{4, (*generator).cancel},
	{3, (*generator).maintain},
	{2, (*generator).configure},
	{2, (*generator).repeat},
	{2, (*generator).sendBad},
	{1, (*generator).keepAllAlive},
	{1, (*generator).flood},
}

// themes test rules whose effects other features would mask. A log with a theme uses the theme's features most of the time, and no others.
var themes = [][]string{
	{"one app", "priorities", "preferences", "varied sizes", "changing nodes"},
	{"one app", "priorities", "preferences", "partitions"},
	{"one app", "spread limits", "varied sizes", "changing nodes"},
	{"apps", "fair", "varied sizes", "gpus", "changing nodes"},
}

type generator struct {
	*rand.Rand
	decide    Decider
	theme     []string
	emphasis  map[string]int
	contended bool // the cluster is kept full
	// rivalry is a contended log in which several leaves preempt each other, and minutes pass.
	rivalry bool
	batch   bool // it has the keys and inputs of batch work
	log     []events.Message
	now     events.Time
	ahead   events.Time // of the log's clock, over now
	// clockRand decides when the clock is set back. It is a separate source, so that it does not affect a seed's other choices.
	clockRand *rand.Rand

	nodes     []string
	described map[string]events.Heartbeat
	layout    int
	leaves    []string
	versions  []string // of each config that has been in force
	faulty    string   // the node on which work fails
	windows   []*events.Maintenance
	deadlines []events.Time

	live, finished []events.RequestID
	running, ended []events.Grant
	// ends has when each running allocation with an expected run should end.
	ends   map[events.AllocationID]events.Time
	warned []*events.Preempting // running allocations that have been told to stop
}

// Generate returns the log for a seed. It passes each input to decide as it goes.
func Generate(seed uint64, decide Decider) []events.Message {
	g := &generator{
		Rand: rand.New(rand.NewPCG(seed, 0)), clockRand: rand.New(rand.NewPCG(seed, 1)), decide: decide, now: 1_700_000_000_000,
		emphasis: map[string]int{}, described: map[string]events.Heartbeat{}, leaves: []string{events.DefaultQueue},
		ends: map[events.AllocationID]events.Time{}, batch: seed%4 != 1,
	}
	g.layout = g.IntN(len(layouts))
	g.contended = g.chance(50)
	if g.contended {
		g.favourContention()
		g.rivalry = seed%3 != 1
	} else if g.chance(45) {
		g.theme, g.layout = pick(g, themes...), g.IntN(2)
	}
	if g.batch && !g.contended && g.chance(35) {
		g.theme, g.layout = pick(g, batchThemes...), g.IntN(3)
	}
	if g.rivalry {
		g.favourRivalry()
	}
	if g.chance(95) {
		g.configure()
	}
	g.nameNodes()
	for _, node := range g.nodes {
		if g.chance(85) {
			g.send(node, g.newDescription(node))
		}
	}
	deck := g.newDeck()
	for range 60 + g.IntN(100) {
		g.passTime()
		pick(g, deck...)(g)
		if g.sometimes("changing nodes", 2) {
			g.describeNode()
		}
	}
	return g.log
}

// newDeck returns the log's moves, each as many times as it is likely.
func (g *generator) newDeck() (deck []func(*generator)) {
	for _, move := range moves {
		deck = append(deck, slices.Repeat([]func(*generator){move.make}, move.weight*(1+g.IntN(3)))...)
	}
	for _, move := range batchMoves {
		if g.batch {
			deck = append(deck, slices.Repeat([]func(*generator){move.make}, move.weight*pick(g, 0, 1, 2, 4))...)
		}
	}
	if g.rivalry {
		deck = append(deck, slices.Repeat([]func(*generator){(*generator).submit, (*generator).tick, (*generator).tick, (*generator).runToEnd}, 25)...)
	}
	return deck
}

// favourContention turns off most features that keep work off idle nodes, so that requests wait for each other.
func (g *generator) favourContention() {
	for _, feature := range []string{
		"admission", "access", "app limits", "user limits", "dedicated", "constraints", "spread limits", "partitions", "preferences",
		"custom resources", "node lacks a resource", "many resources", "node loss", "max_wait", "max_run", "gpus", "gpu cluster",
	} {
		g.emphasis[feature] = pick(g, 0, 0, 0, 0, 1)
	}
	for _, feature := range []string{"varied sizes", "gangs", "long waits", "priorities"} {
		g.emphasis[feature] = pick(g, 1, 2)
	}
	g.emphasis["preemption"], g.emphasis["estimates"] = pick(g, 0, 2), pick(g, 0, 1, 1, 2)
}

func (g *generator) favourRivalry() {
	g.layout = 1 + g.IntN(len(layouts)-1)
	g.emphasis["preemption"], g.emphasis["minutes"], g.emphasis["apps"] = 2, pick(g, 1, 2), pick(g, 1, 2)
	g.emphasis["partitions"], g.emphasis["gpus"], g.emphasis["same"] = pick(g, 0, 0, 1), pick(g, 0, 0, 2), pick(g, 0, 0, 1)
	g.emphasis["maxes"], g.emphasis["long runs"] = pick(g, 0, 2, 3), g.IntN(3)
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// sometimes is true with the given probability, averaged over all logs. In one log, the probability is that times 0, 1 or 2.
func (g *generator) sometimes(feature string, percent int) bool {
	if g.theme != nil {
		return slices.Contains(g.theme, feature) && g.chance(70)
	}
	if _, drawn := g.emphasis[feature]; !drawn {
		g.emphasis[feature] = g.IntN(3)
	}
	return g.chance(percent * g.emphasis[feature])
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// some picks one or two, perhaps the same twice.
func some(g *generator, choices ...string) []string {
	return []string{pick(g, choices...), pick(g, choices...)}[:1+g.IntN(2)]
}

// passTime favours whole seconds, so that inputs fall exactly on deadlines.
func (g *generator) passTime() {
	switch {
	case g.sometimes("long silence", 1):
		g.now += pick[events.Time](g, 30_000, 60_000, 3_600_000)
	case g.sometimes("long waits", 5):
		g.now += pick[events.Time](g, 100_000, 299_000, 300_000, 700_000)
	case g.rivalry && g.sometimes("minutes", 15):
		g.now += pick[events.Time](g, 5000, 10_000, 30_000, 60_000, 61_000, 120_000)
	case g.sometimes("odd times", 10):
		g.now += pick[events.Time](g, 1, 499, 999)
	case g.chance(35):
		g.now += pick[events.Time](g, 1000, 1000, 2000, 3000)
	}
}

// send appends a body in either encoding.
func (g *generator) send(sender string, body events.Body) {
	data, err := json.Marshal(body)
	if err != nil || g.chance(50) {
		data = events.Encode(body)
	}
	g.sendRaw(events.DefaultCluster.InputSubject(body.Kind(), sender), data)
}

func (g *generator) sendRaw(subject string, data []byte) {
	m := events.Message{Seq: uint64(len(g.log) + 1), Time: g.now, Subject: subject, Data: data}
	if g.sometimes("clock steps back", 3) {
		m.Time -= 5000
	}
	if setBack := []events.Time{61_000, 100_000, 7_200_000, 200_000_000}; g.clockRand.IntN(250) == 0 {
		g.now -= setBack[g.clockRand.IntN(len(setBack))]
	}
	g.log = append(g.log, m)
	for _, d := range g.decide(m.Decode()) {
		g.observe(d.Fact)
	}
}

func (g *generator) observe(fact events.Fact) {
	switch fact := fact.(type) {
	case *events.Configured:
		g.leaves = leavesOf(fact.Config.Queues)
		g.versions = append(g.versions, fact.Config.Version())
	case *events.ClockShifted:
		g.ahead = events.Time(fact.AheadMillis)
	case *events.KeptOff:
		g.deadlines = append(g.deadlines, fact.Until, fact.Until+30_000)
	case *events.NodeChanged:
		if fact.SetAside != nil {
			g.deadlines = append(g.deadlines, fact.SetAside.Until)
		}
	case *events.Accepted:
		g.live = append(g.live, fact.Request)
	case *events.Finished:
		g.live = slices.DeleteFunc(g.live, func(id events.RequestID) bool { return id == fact.Request })
		g.finished = append(g.finished, fact.Request)
	case *events.Allocated:
		g.running = append(g.running, fact.Grant)
		if fact.ExpectedRun > 0 {
			g.ends[fact.Allocation] = g.now.Add(fact.ExpectedRun)
		}
	case *events.Preempting:
		g.warned = append(g.warned, fact)
	case *events.Released:
		g.warned = slices.DeleteFunc(g.warned, func(w *events.Preempting) bool { return w.Allocation == fact.Allocation })
		g.running = slices.DeleteFunc(g.running, func(a events.Grant) bool { return a.Allocation == fact.Allocation })
		delete(g.ends, fact.Allocation)
		g.ended = append(g.ended, fact.Grant)
	}
}

func (g *generator) tick() {
	g.send("", &events.Tick{SpareNodes: !g.sometimes("node loss", 25), Mark: g.chance(5), Open: len(g.log)%8 == 0})
}

// repeat sends an earlier input again, as a client does that saw no answer.
func (g *generator) repeat() {
	if len(g.log) > 0 {
		m := pick(g, g.log[len(g.log)-1], pick(g, g.log...))
		g.sendRaw(m.Subject, m.Data)
	}
}

var badInputs = [][2]string{
	{"allot.in.request.ann", `{"id": "bad", "resources": {"cpu": 1}, "cuont": 2}`},
	{"allot.in.request.ann", `{"id": "bad", "resources": {"memory": 4096}}`},
	{"allot.in.request.ann", `{"id": "bad", "resources": {"cpu": 1}, "count": 100001}`},
	{"allot.in.request", `{"id": "bad", "resources": {"cpu": 1}}`},
	{"allot.in.heartbeat.n0", `{"resources": {"gpu": 0.5}, "running": []}`},
	{"allot.in.complete.n0", `{"allocation": "ann"}`},
	{"allot.in.config.root", `{"queues": [{"name": "a", "capacity": "70%"}, {"name": "b", "capacity": "70%"}]}`},
	{"allot.in.tick", `[]`},
	{"allot.in.tock", `{}`},
}

// sendBad sends a bad input: an invalid one, or an earlier one cut short.
func (g *generator) sendBad() {
	if len(g.log) == 0 || g.chance(70) {
		bad := pick(g, badInputs...)
		g.sendRaw(bad[0], []byte(bad[1]))
		return
	}
	m := pick(g, g.log...)
	g.sendRaw(m.Subject, m.Data[:g.IntN(len(m.Data)+1)])
}
