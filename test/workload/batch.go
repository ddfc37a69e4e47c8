package workload

import (
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// batchMoves can happen only in a log with batch work. Each is left out of some of those.
var batchMoves = []move{
	{6, (*generator).failOnFaultyNode},
	{2, (*generator).failEverywhere},
	{2, (*generator).crashNode},
	{2, (*generator).reportHealth},
	{3, (*generator).planMaintenance},
	{3, (*generator).book},
	{4, (*generator).runToDeadline},
	{1, (*generator).sendBadBatchInput},
}

// batchThemes are as [themes].
var batchThemes = [][]string{
	{"arrays", "sweeps", "retries", "max_running"},
	{"arrays", "sweeps", "retries", "gangs", "node loss", "max_losses"},
	{"dependencies", "start times", "retries", "graceful", "max_wait", "orderings"},
	{"half_life", "fair", "apps", "sweeps", "varied sizes", "odd times"},
	{"gpus", "estimates", "time limits", "graces"},
}

// inBatch is like [generator.sometimes], for a feature of batch work.
func (g *generator) inBatch(feature string, percent int) bool {
	return g.batch && g.sometimes(feature, percent)
}

// soon returns a time that is most often a little ahead, and notes it as a deadline.
func (g *generator) soon() events.Time {
	at := g.now + g.ahead + pick[events.Time](g, -5000, 0, 1000, 2000, 5000, 10_000, 30_000, 60_000, 200_000, 3_600_000)
	g.deadlines = append(g.deadlines, at)
	return at
}

// runToDeadline ticks at or about a time at which something begins or ends.
func (g *generator) runToDeadline() {
	g.deadlines = slices.DeleteFunc(g.deadlines, func(at events.Time) bool { return at <= g.now+g.ahead })
	if len(g.deadlines) > 0 {
		g.now = pick(g, slices.Min(g.deadlines), pick(g, g.deadlines...)) - g.ahead + pick[events.Time](g, -1, 0, 0, 0, 1000)
		g.tick()
	}
}

func (g *generator) addBatchKeys(r *events.Request, user string) {
	g.addArray(r)
	for len(r.After) < 3 && g.inBatch("dependencies", 18) {
		r.After = append(r.After, g.newDependency(user))
	}
	if g.inBatch("start times", 8) {
		r.NotBefore = g.soon()
	}
	if g.inBatch("retries", 30) {
		r.Retries = pick(g, 1, 1, 2, 5)
	}
	if g.inBatch("time limits", 20) {
		r.MaxRun = *seconds(g, 2, 3, 10, 30, 100, 600)
	}
	r.RequeueAtMaxRun = g.inBatch("time limits", 12)
	if g.inBatch("graces", 20) {
		r.Grace = seconds(g, 0, 1, 5, 30, 120, 121)
	}
	if g.inBatch("labels", 10) {
		r.Labels = events.Map[string]{pick(g, "project", "cost-centre"): pick(g, "a", "b c", "")}
	}
}

func (g *generator) addArray(r *events.Request) {
	if !r.Gang && g.inBatch("sweeps", 12) {
		r.Count = pick(g, 10, 20, 40)
	}
	if g.inBatch("arrays", 20) {
		r.Count, r.Indexes = 0, pick(g, "7", "0-2", "1,5", "10-12, 3", "0-15:4", "2-9")
	}
	if (!r.Gang || g.batch && g.chance(10)) && g.inBatch("max_running", 18) {
		r.MaxRunning = pick(g, 1, 1, 2, 3)
	}
}

func (g *generator) newDependency(user string) events.Dependency {
	other := g.anyRequest()
	if len(g.live) > 0 && g.chance(40) {
		other = g.live[len(g.live)-1] // so that chains form
	}
	d := events.Dependency{Request: string(other), On: pick(g, "", events.OnSuccess, events.OnFailure, events.OnAny)}
	if g.chance(50) {
		d.Request = strings.TrimPrefix(d.Request, user+"/")
	}
	return d
}

func (g *generator) addBatchChanges(u *events.Update) {
	if g.inBatch("max_running", 20) {
		u.MaxRunning = new(g.IntN(4))
	}
	u.Unblock = g.inBatch("dependencies", 15)
}

func (g *generator) addBatchConfig(c *events.Config) {
	if g.inBatch("half_life", 35) {
		c.HalfLife = g.newHalfLife()
	}
	if g.inBatch("max_losses", 40) {
		c.MaxLosses = new(pick(g, 0, 1, 2, 2))
	}
}

func (g *generator) newHalfLife() *events.Duration {
	return seconds(g, 0, 1, 5, 20, 60, 60, 600, 1500, 3600, 7*86_400)
}

func (g *generator) addBatchRules(q *events.Queue) {
	if g.inBatch("half_life", 15) {
		q.HalfLife = g.newHalfLife()
	}
	if q.Ordering == "" && g.inBatch("half_life", 20) {
		q.Ordering = events.OrderingFair
	}
	if g.inBatch("graces", 12) {
		q.MaxGrace = seconds(g, 0, 3, 30, 300)
	}
	if q.Template != nil && g.inBatch("templates", 30) {
		q.MaxLeaves = new(pick(g, 0, 1, 2, 2))
	}
	if q.Template != nil && g.inBatch("templates", 30) {
		q.Template.Allow = new(pick(g, []string{events.LeafUser}, []string{events.LeafUser, "bob"}))
	}
}

var badBatchInputs = [][2]string{
	{"allot.in.request.ann", `{"id": "bad", "resources": {"cpu": 1}, "indexes": "9-3"}`},
	{"allot.in.request.ann", `{"id": "bad", "resources": {"cpu": 1}, "indexes": "1-5,4"}`},
	{"allot.in.request.ann", `{"id": "bad", "resources": {"cpu": 1}, "after": [{"request": "bad"}]}`},
	{"allot.in.request.ann", `{"id": "bad", "resources": {"cpu": 1}, "retries": 101}`},
	{"allot.in.complete.n0", `{"allocation": "ann/a/0", "stopped": true, "failed_to_start": true}`},
	{"allot.in.maintenance.root", `{"node": "n0", "mode": "remove", "gpus": [0]}`},
	{"allot.in.maintenance.root", `{"node": "n0", "mode": "drain", "gpus": [99]}`},
	{"allot.in.booking.root", `{"id": "bad", "nodes": ["n0"], "users": ["ann"]}`},
	{"allot.in.booking.root", `{"id": "bad", "nodes": ["nowhere"], "users": ["ann"], "until": "2100-01-01T00:00:00Z"}`},
	{"allot.in.config.root", `{"queues": [{"name": "a", "allow": ["%user"]}]}`},
}

func (g *generator) sendBadBatchInput() {
	bad := pick(g, badBatchInputs...)
	g.sendRaw(bad[0], []byte(bad[1]))
}
