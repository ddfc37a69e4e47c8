package promises

import (
	"slices"

	"github.com/allot/allot/events"
)

// books is what a user could know of the cluster, from the inputs and the decisions.
type books struct {
	*story
	now      events.Time
	total    amounts
	leaves   map[string]*queue
	requests []*request // those that have not finished, the oldest first
	running  []*task
	claims   []*claim
	// longestRun has each user's longest completed run.
	longestRun map[string]events.Time
}

type queue struct {
	queueSpec
	index            int
	parent           *queue // nil below root
	guarantee, limit amounts
}

func (q *queue) isUnder(other *queue) bool {
	return q != nil && (q == other || q.parent.isUnder(other))
}

// branch returns the queue just below the common parent of two leaves, on the side of the first.
func (q *queue) branch(other *queue) *queue {
	for q.parent != nil && !other.isUnder(q.parent) {
		q = q.parent
	}
	return q
}

type request struct {
	job
	leaf   *queue
	stream *stream
	number int
	// live counts its running allocations, and done those that are not to be replaced.
	live, done   int
	waitingSince events.Time
	// leastRun is how long it is expected to run for having overrun before.
	leastRun events.Time
}

func (r *request) waits() bool { return r.live+r.done < r.count && (!r.gang || r.live == 0) }

// task is a running allocation.
type task struct {
	*request
	allocation events.AllocationID
	node       int
	gpus       []int
	// ends is when its node will report it. The allocator knows only expected, which may be 0.
	started, ends, expected  events.Time
	dueUntil, protectedUntil events.Time
	stopping                 bool
	stopsFor                 events.RequestID
}

type claim struct {
	owner *request
	*events.Reserved
	// nodes has the node of each member that has not started.
	nodes []int
}

func (c *claim) size() amounts {
	if len(c.Nodes) == 0 {
		return c.owner.size()
	}
	return amounts{}.plus(c.owner.ask, len(c.nodes))
}

func (b *books) request(id events.RequestID) *request {
	return b.requests[slices.IndexFunc(b.requests, func(r *request) bool { return r.id() == id })]
}

func (b *books) task(id events.AllocationID) *task {
	return b.running[slices.IndexFunc(b.running, func(t *task) bool { return t.allocation == id })]
}

func (b *books) node(name string) int {
	return slices.IndexFunc(b.nodes, func(n nodeSpec) bool { return n.name == name })
}

// nodesIn returns the node of each member of a claim.
func (b *books) nodesIn(f *events.Reserved) (nodes []int) {
	for i, name := range f.Nodes {
		nodes = append(nodes, slices.Repeat([]int{b.node(name)}, f.Members[i])...)
	}
	return nodes
}

func millis(d events.Duration) events.Time { return events.Time(0).Add(d) }

func (b *books) record(fact events.Fact) {
	switch f := fact.(type) {
	case *events.Allocated:
		b.start(f)
	case *events.Preempting:
		t := b.task(f.Allocation)
		t.stopping, t.stopsFor, t.ends = true, f.For, min(t.ends, b.now+b.stopsAfter)
	case *events.Released:
		b.release(f)
	case *events.Finished:
		b.requests = slices.DeleteFunc(b.requests, func(r *request) bool { return r.id() == f.Request })
	case *events.Reserved:
		b.claims = append(b.claims, &claim{b.request(f.Request), f, b.nodesIn(f)})
	case *events.Unreserved:
		b.claims = slices.DeleteFunc(b.claims, func(c *claim) bool { return c.Request == f.Request && c.Seniority == f.Seniority })
	}
}

func (b *books) start(f *events.Allocated) {
	r, node := b.request(f.Request), b.node(f.Node)
	r.live++
	b.running = append(b.running, &task{
		request: r, allocation: f.Allocation, node: node, gpus: f.GPUs, started: b.now, ends: b.now + r.run,
		expected: millis(f.ExpectedRun), dueUntil: f.DueUntil, protectedUntil: f.ProtectedUntil,
	})
	for _, c := range b.claims {
		if i := slices.Index(c.nodes, node); c.owner == r && c.Held && i >= 0 {
			c.nodes = slices.Delete(c.nodes, i, i+1)
		}
	}
}

func (b *books) release(f *events.Released) {
	t := b.task(f.Allocation)
	waited := t.waits()
	b.running = slices.DeleteFunc(b.running, func(other *task) bool { return other == t })
	t.live--
	t.leastRun = max(t.leastRun, millis(f.LeastRun))
	switch {
	case !f.Requeued:
		t.done++
	case t.gang:
		t.done = 0
	}
	if f.Reason == events.ReleaseCompleted {
		b.longestRun[t.user] = max(b.longestRun[t.user], b.now-t.started)
	}
	if !waited {
		t.waitingSince = b.now
	}
}

// mayRankAhead is false only if a request is served after another of its leaf.
func (r *request) mayRankAhead(other *request) bool {
	switch {
	case r.leaf != other.leaf || r == other:
		return false
	case r.leaf.ordering == events.OrderingFair && other.live > 0:
		return true
	case r.priority != other.priority:
		return r.priority > other.priority
	}
	return r.leaf.ordering == events.OrderingShort || r.number < other.number
}

// candidates returns the waiting requests, but for those that strict order stops.
func (b *books) candidates() (found []*request) {
	for _, r := range b.requests {
		blocks := func(other *request) bool { return other.waits() && other.mayRankAhead(r) }
		if r.waits() && (r.leaf.ordering != events.OrderingStrict || !slices.ContainsFunc(b.requests, blocks)) {
			found = append(found, r)
		}
	}
	return found
}

// likelyEnd is when a task is expected to end, by the rules for work that has overrun.
func (b *books) likelyEnd(t *task) events.Time {
	run := t.expected
	if t.stopping || t.started+run < b.now && b.now < t.dueUntil {
		return b.now
	}
	for t.started+run < b.now {
		run = 2*run + minute
	}
	return t.started + run
}
