package state

import (
	"cmp"
	"iter"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/events"
)

// Ending is a group of like allocations on one node that are expected to end at the same time. One
// request may have thousands there, and a forecast handles them as one.
type Ending struct {
	Shape    ShapeID
	GPUs     []int
	Stopping bool
	Count    int64
}

type endingID int32

type endingKey struct {
	at       events.Time
	shape    ShapeID
	stopping int8
	// device is set for an allocation on one GPU. An allocation on several has born set instead, and so is a group by itself.
	device int
	born   uint64
}

func (k *endingKey) compare(other *endingKey) int {
	if k.at != other.at {
		return cmp.Compare(k.at, other.at)
	}
	return cmp.Or(cmp.Compare(k.shape, other.shape), cmp.Compare(k.stopping, other.stopping),
		cmp.Compare(k.device, other.device), cmp.Compare(k.born, other.born))
}

// endings has a tree for each node.
type endings struct {
	table flat.Table[endingID, Ending]
	trees flat.Forest[endingID, endingKey, struct{}]
}

func (e *endings) clone() endings { return endings{e.table.Clone(), e.trees.Clone()} }

// ExpectedEnd returns when an allocation should end, if it has an estimate or has been told to stop. The time may be in the past.
func (s *State) ExpectedEnd(a *Allocation) (events.Time, bool) {
	if a.Stopping != "" {
		return a.Deadline, true
	}
	estimate := s.Request(a.Request).Estimate
	return a.Started.Add(estimate), estimate > 0
}

// Endings yields the work on a node that has an expected end, and that time, the earliest first.
func (s *State) Endings(n *Node) iter.Seq2[*Ending, events.Time] {
	return func(yield func(*Ending, events.Time) bool) {
		e := &s.endings
		for id := e.trees.First(n.endings, nil); id != 0 && yield(e.table.At(id), e.trees.Key(id).at); id = e.trees.Next(id, nil) {
			s.Effort++
		}
	}
}

func (s *State) countEnding(allocation AllocationID, times int64) {
	a, e := s.Allocation(allocation), &s.endings
	at, expected := s.ExpectedEnd(a)
	if !expected {
		return
	}
	key, tree := s.endingKeyOf(a, at), &s.Node(a.Node).endings
	id := e.trees.Seek(*tree, &key)
	if id == 0 || *e.trees.Key(id) != key {
		id = e.table.Add(Ending{Shape: key.shape, GPUs: a.GPUs, Stopping: a.Stopping != ""})
		e.trees.Insert(tree, id, key, struct{}{})
	}
	e.table.At(id).Count += times
	if e.table.At(id).Count == 0 {
		e.trees.Remove(tree, id)
		e.table.Remove(id)
	}
}

func (s *State) endingKeyOf(a *Allocation, at events.Time) endingKey {
	key := endingKey{at: at, shape: s.Request(a.Request).Shape}
	if a.Stopping != "" {
		key.stopping = 1
	}
	if len(a.GPUs) == 1 {
		key.device = a.GPUs[0]
	} else if len(a.GPUs) > 1 {
		key.born = a.Born
	}
	return key
}
