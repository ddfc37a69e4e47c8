package naive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// queue is a queue's own config, and its place in the tree.
type queue struct {
	*events.Queue
	path   string
	parent *queue
	index  int // among its siblings; those made from a template share the last
}

func (a *Allocator) queue(path string) *queue { return findQueue(a.config, path) }

func findQueue(config *events.Config, path string) *queue {
	steps := strings.Split(path, ".")
	if steps[0] != events.RootQueue {
		return nil
	}
	everyone := &[]string{"*"}
	q := &queue{path: events.RootQueue, Queue: &events.Queue{
		Queues: config.Queues, Admins: config.Admins, Allow: everyone, Partitions: everyone,
		MaxGrace: new(max(duration(2*minute), *config.Preemption.Grace)), HalfLife: cmp.Or(config.HalfLife, new(events.Duration(0))),
	}}
	for _, name := range steps[1:] {
		if q = q.child(name); q == nil {
			return nil
		}
	}
	return q
}

func (q *queue) child(name string) *queue {
	for i := range q.Queues {
		if q.Queues[i].Name == name {
			return &queue{&q.Queues[i], q.path + "." + name, q, i}
		}
	}
	if q.Template != nil {
		return &queue{q.Template, q.path + "." + name, q, len(q.Queues)}
	}
	return nil
}

// children returns those that are configured, and those that a template has made for live requests.
func (a *Allocator) children(q *queue) (children []*queue) {
	var names []string
	for i := range q.Queues {
		names = append(names, q.Queues[i].Name)
	}
	for _, r := range a.requests {
		if q.Template != nil && q.holds(r) {
			names = append(names, strings.Split(r.Queue[len(q.path)+1:], ".")[0])
		}
	}
	for _, name := range distinct(names) {
		children = append(children, q.child(name))
	}
	return children
}

// leaves returns the configured ones.
func (q *queue) leaves() (leaves []*queue) {
	if q.isLeaf() {
		return []*queue{q}
	}
	for i := range q.Queues {
		leaves = append(leaves, q.child(q.Queues[i].Name).leaves()...)
	}
	return leaves
}

func (q *queue) isLeaf() bool { return len(q.Queues) == 0 && q.Template == nil }

// holds reports whether a request is in or under the queue.
func (q *queue) holds(r *request) bool {
	rest, found := strings.CutPrefix(r.Queue, q.path)
	return found && (rest == "" || rest[0] == '.')
}

// lineage returns the queue and those above it, but for root.
func (q *queue) lineage() (queues []*queue) {
	for ; q.parent != nil; q = q.parent {
		queues = append(queues, q)
	}
	return queues
}

// inherited returns a key of the nearest queue that sets it.
func inherited[T comparable](q *queue, key func(*queue) T) (value T) {
	for unset := value; q != nil && value == unset; q = q.parent {
		value = key(q)
	}
	return value
}

func (q *queue) ordering() events.Ordering {
	return inherited(q, func(q *queue) events.Ordering { return q.Ordering })
}

func (q *queue) allowsPriority(priority int) bool {
	most := inherited(q, func(q *queue) *int { return q.MaxPriority })
	return most == nil || priority <= *most
}

func (q *queue) maxAllocation(name string) amount {
	for _, q := range q.lineage() {
		if most, set := q.MaxAllocation[name]; set {
			return most
		}
	}
	return endless
}

// weight is in millionths.
func (q *queue) weight(user string) amount {
	for _, q := range q.lineage() {
		if weight, set := q.UserWeights[user]; set {
			return millionths(weight)
		}
	}
	return million
}

func (q *queue) mayName(partition string) bool {
	named := *inherited(q, func(q *queue) *[]string { return q.Partitions })
	return partition == events.DefaultPartition || overlap(named, []string{"*", partition})
}

// hasAccess reports whether the queue, or any that is or could be under it, may name a partition.
func (q *queue) hasAccess(partition string) bool {
	under := func(child events.Queue) bool { return q.child(child.Name).hasAccess(partition) }
	return q.mayName(partition) || slices.ContainsFunc(q.Queues, under) || q.Template != nil && under(*q.Template)
}

func (q *queue) defaultPartition() string {
	partition := q.DefaultPartition
	if partition == "" && q.parent != nil {
		partition = q.parent.defaultPartition()
	}
	if partition == "" || !q.mayName(partition) {
		return events.DefaultPartition
	}
	return partition
}
