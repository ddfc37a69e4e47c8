package state

import (
	"cmp"
	"maps"

	"github.com/allot/allot/events"
)

// defaultMaxPending bounds the memory that one leaf can cost.
const defaultMaxPending = 1_000_000

const defaultMaxLeaves = 10_000

// NoLimit is the value of a limit on a count that is not set.
const NoLimit = 1<<31 - 1

// QueuePolicy is the policy of a configured queue, or of all the leaves that a template makes.
type QueuePolicy struct {
	// Queue is the queue's own config, with every inherited key but UserWeights filled in.
	events.Queue
	// Path is the parent's path for a template.
	Path           string
	Parent         *QueuePolicy
	Children       []*QueuePolicy
	TemplatePolicy *QueuePolicy // the policy of the leaves made from this queue's template
	IsTemplate     bool
	// Index is its place among its siblings. Leaves made from a template come last.
	Index int
	// LeastChildPriority is the lowest priority of a queue just below it, or 0 if that is lower.
	LeastChildPriority int

	// MaxApps and MaxWaiting count apps and requests at and under this queue, or are NoLimit.
	MaxApps, MaxWaiting int
	// AppsLimited is true if MaxApps is set here or above.
	AppsLimited bool
	// A fair leaf shares by user if it has a half-life, and otherwise by app.
	SharesByApp, SharesByUser bool

	allowed, admins userList
	// named has the partitions that its requests may name, and below has those that queues under it list for themselves.
	named, below map[string]bool
	splits       map[string]*split // the capacities of its configured children, by partition
}

// complete fills in the derived fields of a queue whose inherited keys are set, and then builds its children.
func (p *Policy) complete(q *QueuePolicy) {
	q.MaxApps, q.MaxWaiting = *cmp.Or(q.MaxRunningApps, new(NoLimit)), *cmp.Or(q.MaxPending, new(NoLimit))
	if q.IsLeaf() && q.MaxPending == nil {
		q.MaxWaiting = defaultMaxPending
	}
	q.AppsLimited = q.MaxRunningApps != nil || q.Parent != nil && q.Parent.AppsLimited
	q.MaxLeaves = cmp.Or(q.MaxLeaves, new(defaultMaxLeaves))
	fair := q.IsLeaf() && q.Ordering == events.OrderingFair
	q.SharesByApp, q.SharesByUser = fair && *q.HalfLife == 0, fair && *q.HalfLife != 0
	p.hasHalfLife = p.hasHalfLife || *q.HalfLife != 0
	q.indexLists()
	if !q.MayName(q.DefaultPartition) {
		q.DefaultPartition = events.DefaultPartition
	}
	if !q.IsTemplate {
		p.byPath[q.Path] = q
		if q.IsLeaf() {
			p.leavesByName[q.Name] = append(p.leavesByName[q.Name], q.Path)
			p.leaves = append(p.leaves, q.Path)
		}
	}
	for i := range q.Queues {
		q.Children = append(q.Children, p.child(q, q.Queues[i], i))
	}
	if q.Template != nil {
		q.TemplatePolicy = p.child(q, *q.Template, len(q.Queues))
	}
	q.splits = splitAmong(q.Children)
}

func (p *Policy) child(parent *QueuePolicy, own events.Queue, index int) *QueuePolicy {
	q := &QueuePolicy{Queue: own, Path: parent.Path, Parent: parent, Index: index, IsTemplate: own.Name == ""}
	if !q.IsTemplate {
		q.Path += "." + own.Name
	}
	q.inherit(parent)
	p.complete(q)
	parent.LeastChildPriority = min(parent.LeastChildPriority, q.Priority)
	maps.Copy(parent.below, q.below)
	if q.Partitions != parent.Partitions {
		maps.Copy(parent.below, q.named)
	}
	return q
}

// indexLists indexes the lists of users and partitions. An inherited list shares its parent's index,
// since thousands of queues may inherit a long one.
func (q *QueuePolicy) indexLists() {
	q.admins, q.below = userListOf(q.Admins), map[string]bool{}
	if q.Parent != nil && q.Allow == q.Parent.Allow {
		q.allowed = q.Parent.allowed
	} else {
		q.allowed = userListOf(*q.Allow)
	}
	if q.Parent != nil && q.Partitions == q.Parent.Partitions {
		q.named = q.Parent.named
		return
	}
	q.named = map[string]bool{}
	for _, partition := range *q.Partitions {
		q.named[partition] = true
	}
}

func (q *QueuePolicy) inherit(parent *QueuePolicy) {
	q.State = cmp.Or(q.State, parent.State)
	if parent.State == events.QueueStopped {
		q.State = events.QueueStopped
	}
	q.Allow = cmp.Or(q.Allow, parent.Allow)
	q.Partitions = cmp.Or(q.Partitions, parent.Partitions)
	q.DefaultPartition = cmp.Or(q.DefaultPartition, parent.DefaultPartition)
	q.MaxAllocation = overlay(parent.MaxAllocation, q.MaxAllocation)
	q.MaxPriority = cmp.Or(q.MaxPriority, parent.MaxPriority)
	q.MaxRun = cmp.Or(q.MaxRun, parent.MaxRun)
	q.MaxGrace = cmp.Or(q.MaxGrace, parent.MaxGrace)
	q.HalfLife = cmp.Or(q.HalfLife, parent.HalfLife)
	q.Preemptible = cmp.Or(q.Preemptible, parent.Preemptible)
	q.Ordering = cmp.Or(q.Ordering, parent.Ordering)
	q.Backfill = cmp.Or(q.Backfill, parent.Backfill)
	q.MinUserPercent = cmp.Or(q.MinUserPercent, parent.MinUserPercent)
	q.UserLimitFactor = cmp.Or(q.UserLimitFactor, parent.UserLimitFactor)
}

// overlay returns the entries of both maps, with those of the second on top.
func overlay[M ~map[string]V, V any](under, over M) M {
	if len(over) == 0 {
		return under
	}
	both := maps.Clone(over)
	for key, value := range under {
		if _, set := over[key]; !set {
			both[key] = value
		}
	}
	return both
}

// IsLeaf reports whether the queue takes requests itself.
func (q *QueuePolicy) IsLeaf() bool { return len(q.Queues) == 0 && q.Template == nil }

// OrderedByPast returns the half-life that orders the queue among its siblings, or 0.
func (q *QueuePolicy) OrderedByPast() events.Duration {
	if q.Parent == nil {
		return 0
	}
	return *q.Parent.HalfLife
}

// LimitsUsers reports whether the leaf has a user limit.
func (q *QueuePolicy) LimitsUsers() bool { return q.MinUserPercent != nil || q.UserLimitFactor != nil }

// MayName reports whether a request in this queue may name the partition.
func (q *QueuePolicy) MayName(partition string) bool {
	return partition == events.DefaultPartition || q.named["*"] || q.named[partition]
}

// HasAccess reports whether this queue, or one under it, may name the partition.
func (q *QueuePolicy) HasAccess(partition string) bool {
	return q.MayName(partition) || q.below["*"] || q.below[partition]
}
