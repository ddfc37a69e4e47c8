package state

import (
	"cmp"
	"iter"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/events"
)

// Ending is a group of like allocations that are expected to end at the same time. One request may have
// thousands on a node, and a claim handles them as one.
type Ending struct {
	Shape    ShapeID
	Stopping bool
	// GPUs is set only among a node's endings.
	GPUs  []int
	Count int64
}

type endingID int32

type endingKey struct {
	at events.Time
	timing
	shape ShapeID
	// device is set for an allocation on one GPU. An allocation on several has born set instead, and so is a group by itself.
	device int32
	born   uint64
}

func (k *endingKey) compare(other *endingKey) int {
	if k.at != other.at {
		return cmp.Compare(k.at, other.at)
	}
	return cmp.Or(
		cmp.Compare(k.started, other.started), cmp.Compare(k.run, other.run), cmp.Compare(k.latest, other.latest), cmp.Compare(k.dueUntil, other.dueUntil),
		cmp.Compare(k.shape, other.shape), cmp.Compare(k.device, other.device), cmp.Compare(k.born, other.born))
}

// endings has the work of some nodes and accounts, by expected end. It is a cache. Each tree is built when it is
// first read, so a cluster with no claims pays nothing for it.
type endings struct {
	table     flat.Table[endingID, Ending]
	trees     flat.Forest[endingID, endingKey, struct{}]
	ofNode    flat.Column[NodeID, endingTree]
	ofAccount flat.Column[AccountID, endingTree]
}

// endingTree is empty once its node or account has no work, and so stays right when the handle is reused.
type endingTree struct {
	built bool
	root  endingID
	// asOf is when overrunning work was last moved on to its next expected end.
	asOf events.Time
}

func newEndings() endings { return endings{trees: flat.NewPlainForest[endingID]((*endingKey).compare)} }

func (e *endings) clone() endings {
	return endings{e.table.Clone(), e.trees.Clone(), e.ofNode.Clone(), e.ofAccount.Clone()}
}

// Endings yields the work on a node with its expected end, the earliest first. Work that is about to end has a time in the past.
func (s *State) Endings(n *Node) iter.Seq2[*Ending, events.Time] { return s.each(s.nodeEndings(n)) }

// EndingsUnder is like Endings, for the work in and under an account.
func (s *State) EndingsUnder(id AccountID) iter.Seq2[*Ending, events.Time] {
	return s.each(s.accountEndings(id))
}

// NextEnding returns the first expected end on a node that is still ahead, and when time alone will next change any.
func (s *State) NextEnding(n *Node) (ahead, change events.Time) { return s.next(s.nodeEndings(n)) }

// NextEndingUnder is like NextEnding, for the work in and under an account.
func (s *State) NextEndingUnder(id AccountID) (ahead, change events.Time) {
	return s.next(s.accountEndings(id))
}

func (s *State) nodeEndings(n *Node) *endingTree {
	tree := s.endings.ofNode.At(n.ID)
	if !tree.built {
		s.build(tree, s.OnNode(n), true)
	}
	s.catchUp(tree)
	return tree
}

func (s *State) accountEndings(id AccountID) *endingTree {
	tree := s.endings.ofAccount.At(id)
	if !tree.built {
		s.build(tree, s.Charged(s.Account(id)), false)
	}
	s.catchUp(tree)
	return tree
}

func (s *State) build(tree *endingTree, work iter.Seq[AllocationID], byDevice bool) {
	tree.built = true
	for id := range work {
		s.countIn(tree, s.Allocation(id), byDevice, +1)
	}
}

func (s *State) each(tree *endingTree) iter.Seq2[*Ending, events.Time] {
	return func(yield func(*Ending, events.Time) bool) {
		e := &s.endings
		for id := e.trees.First(tree.root, nil); id != 0 && yield(e.table.At(id), e.trees.Key(id).at); id = e.trees.Next(id, nil) {
			s.Effort++
		}
	}
}

func (s *State) next(tree *endingTree) (ahead, change events.Time) {
	trees := &s.endings.trees
	ahead, change = Never, Never
	for id := trees.First(tree.root, nil); id != 0 && ahead == Never; id = trees.Next(id, nil) {
		at, changes := trees.Key(id).end(s.Now)
		change = min(change, changes)
		if at > s.Now {
			ahead = at
		}
	}
	return ahead, change
}

// catchUp moves the work that has overrun since a tree was last read.
func (s *State) catchUp(tree *endingTree) {
	if tree.asOf == s.Now {
		return
	}
	tree.asOf = s.Now
	trees := &s.endings.trees
	for id := trees.First(tree.root, nil); id != 0 && trees.Key(id).at < s.Now; {
		key, next := *trees.Key(id), trees.Next(id, nil)
		key.at, _ = key.end(s.Now)
		trees.Move(&tree.root, id, key, struct{}{})
		id = next
	}
}

// countEnding adds an allocation to the totals of work that ends or, if times is -1, takes it out.
func (s *State) countEnding(a *Allocation, times int64) {
	s.countIn(s.endings.ofNode.At(a.Node), a, true, times)
	for id := s.UserAccount(a.UserAccount).Account; id != 0; id = s.Account(id).Parent {
		s.countIn(s.endings.ofAccount.At(id), a, false, times)
		if a.Stopping != "" {
			s.Account(id).Stopping.Add(s.AskOf(a), times)
		}
	}
}

func (s *State) countIn(tree *endingTree, a *Allocation, byDevice bool, times int64) {
	if !tree.built {
		return
	}
	s.catchUp(tree)
	e, ending := &s.endings, Ending{Shape: s.Request(a.Request).Shape, Stopping: a.Stopping != ""}
	key := endingKey{timing: s.timingOf(a), shape: ending.Shape}
	key.at, _ = key.end(s.Now)
	if byDevice {
		ending.GPUs = a.GPUs
	}
	if len(ending.GPUs) == 1 {
		key.device = int32(a.GPUs[0])
	} else if len(ending.GPUs) > 1 {
		key.born = a.Born
	}
	id := e.trees.Seek(tree.root, &key)
	if id == 0 || *e.trees.Key(id) != key {
		id = e.table.Add(ending)
		e.trees.Insert(&tree.root, id, key, struct{}{})
	}
	e.table.At(id).Count += times
	if e.table.At(id).Count == 0 {
		e.trees.Remove(&tree.root, id)
		e.table.Remove(id)
	}
}
