package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// Policy is a config with its inheritance worked out. It never changes.
type Policy struct {
	*events.Config
	Root *QueuePolicy
	// Shared lists the shared partitions, sorted.
	Shared []string

	byPath       map[string]*QueuePolicy
	leavesByName map[string][]string
	leaves       []string
	users        userIndex
	hasHalfLife  bool // anywhere
}

// leastMaxGrace is two minutes: the default max_grace, unless preemption.grace is more.
const leastMaxGrace = events.Duration(120_000_000_000)

// NewPolicy returns the policy of a valid config.
func NewPolicy(config *events.Config) *Policy {
	p := &Policy{
		Config:       config.WithDefaults(),
		Shared:       slices.Compact(slices.Sorted(slices.Values(config.SharedPartitions))),
		byPath:       map[string]*QueuePolicy{},
		leavesByName: map[string][]string{},
	}
	p.users = newUserIndex(p.Config)
	everyone := &[]string{"*"}
	p.Root = &QueuePolicy{Path: events.RootQueue, Queue: events.Queue{
		Name: events.RootQueue, Queues: p.Queues, Admins: p.Admins,
		Allow: everyone, Partitions: everyone, DefaultPartition: events.DefaultPartition,
		State: events.QueueRunning, Ordering: events.OrderingFIFO, Preemptible: new(true), Backfill: new(true),
		MaxGrace: new(max(leastMaxGrace, *p.Preemption.Grace)), HalfLife: cmp.Or(p.HalfLife, new(events.Duration(0))),
	}}
	p.complete(p.Root)
	slices.Sort(p.leaves)
	return p
}

// IsShared reports whether requests for the default partition may borrow this one.
func (p *Policy) IsShared(partition string) bool {
	_, found := slices.BinarySearch(p.Shared, partition)
	return found
}

// Lookup returns the policy of the queue with a full path, or nil if there can be no such queue.
func (p *Policy) Lookup(path string) *QueuePolicy {
	if q := p.byPath[path]; q != nil {
		return q
	}
	if parent := p.byPath[parentPath(path)]; parent != nil {
		return parent.TemplatePolicy
	}
	return nil
}

// parentPath is "" for root.
func parentPath(path string) string { return path[:max(0, strings.LastIndexByte(path, '.'))] }

// Resolve returns the full paths that a name may mean. It may be a full path, a path under root, or the name of configured leaves.
func (p *Policy) Resolve(name string) []string {
	if p.Lookup(name) != nil {
		return []string{name}
	}
	path := events.RootQueue + "." + name
	if q := p.Lookup(path); q != nil && (q.IsLeaf() || p.leavesByName[name] == nil) {
		return []string{path}
	}
	return p.leavesByName[name]
}

// Leaves returns the paths of the configured leaves, sorted. They must not be changed.
func (p *Policy) Leaves() []string { return p.leaves }
