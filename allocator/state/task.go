package state

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/allot/allot/events"
)

// Each index of a request is in one of four states. It has never started, and is at or past the request's Next. It runs, as an
// allocation. It has been put back to run again. Or it has ended for good. Only those that were put back or have failed take any memory.

const (
	// mostFailedOn is how many of the nodes on which it failed an index remembers.
	mostFailedOn = 3
	// mostCandidates is how many waiting indexes are looked at to find one for a node.
	mostCandidates = 16
)

// Task is an index, and what has happened to its earlier allocations. A gang has one for all its members. It never changes.
type Task struct {
	Index    int `json:"index"`
	Attempts int `json:"attempts,omitempty"`
	// Retries counts those that it has used. FailedStarts counts the times that it has been tried elsewhere without using one.
	Retries      int `json:"retries,omitempty"`
	FailedStarts int `json:"failed_starts,omitempty"`
	// Losses is as in the release of its last allocation.
	Losses   int      `json:"losses,omitempty"`
	FailedOn []string `json:"failed_on,omitempty"` // the latest last
	// AvoidUntil is as in the release of its last allocation that failed.
	AvoidUntil events.Time `json:"avoid_until,omitempty"`
}

func (t *Task) avoids(node string, now events.Time) bool {
	return now < t.AvoidUntil && slices.Contains(t.FailedOn, node)
}

// taskEntry files a task under the Born of its request.
type taskEntry struct {
	request uint64
	failed  bool
	index   int
	task    *Task // nil if it has failed
}

func newTasks() *btree.BTreeG[taskEntry] {
	before := func(a, b taskEntry) bool {
		if a.request == b.request && a.failed != b.failed {
			return b.failed
		}
		return cmp.Or(cmp.Compare(a.request, b.request), cmp.Compare(a.index, b.index)) < 0
	}
	return btree.NewBTreeGOptions(before, btree.Options{NoLocks: true})
}

// entriesOf yields, by index, a request's tasks that have failed or else those that were put back.
func (s *State) entriesOf(r *Request, failed bool) iter.Seq[taskEntry] {
	return func(yield func(taskEntry) bool) {
		if failed && r.failed > 0 || !failed && r.putBack > 0 {
			s.tasks.Ascend(taskEntry{request: r.Born, failed: failed}, func(e taskEntry) bool {
				return e.request == r.Born && e.failed == failed && yield(e)
			})
		}
	}
}

// IndexAt returns the request's i-th lowest index.
func (r *Request) IndexAt(i int) int {
	if r.Indexes.Len() == 0 {
		return i
	}
	return r.Indexes.At(i)
}

// Restarts reports whether a gang is to run again, once its last member has gone.
func (r *Request) Restarts() bool { return r.Gang && r.putBack > 0 }

// candidates yields the first few tasks that wait. Those that were put back have the lowest indexes.
func (s *State) candidates(r *Request) iter.Seq[Task] {
	return func(yield func(Task) bool) {
		left := min(mostCandidates, r.Missing()/r.GangSize())
		for e := range s.entriesOf(r, false) {
			if left == 0 || !yield(*e.task) {
				return
			}
			left--
		}
		if left > 0 {
			yield(Task{Index: r.IndexAt(int(r.Next))})
		}
	}
}

// WaitingIndexes returns the indexes of a request that wait, the lowest first.
func (s *State) WaitingIndexes(r *Request) (indexes []int) {
	for e := range s.entriesOf(r, false) {
		if !r.Gang && len(indexes) < r.Waiting() {
			indexes = append(indexes, e.index)
		}
	}
	for next := int(r.Next); len(indexes) < r.Waiting(); next++ {
		indexes = append(indexes, r.IndexAt(next))
	}
	return indexes
}

// NextTask returns the task that a waiting request would start on a node: the first that does not avoid it, or else the first.
func (s *State) NextTask(r *Request, node string) (first Task) {
	if r.putBack == 0 {
		return Task{Index: r.IndexAt(int(r.Next))}
	}
	for t := range s.candidates(r) {
		if !t.avoids(node, s.Now) {
			return t
		}
		if first.Attempts == 0 {
			first = t
		}
	}
	return first
}

// FailedOn returns the nodes that each of a request's next tasks avoids, and when that ends, or 0.
func (s *State) FailedOn(r *Request) (nodes []string, until events.Time) {
	if r.putBack == 0 {
		return nil, 0
	}
	for t := range s.candidates(r) {
		if nodes == nil {
			nodes = slices.Clone(t.FailedOn)
		}
		nodes, until = slices.DeleteFunc(nodes, func(node string) bool { return !t.avoids(node, s.Now) }), Earliest(until, t.AvoidUntil)
		if len(nodes) == 0 {
			return nil, 0
		}
	}
	return nodes, until
}

// Task returns an allocation's task, as it was when the allocation started.
func (a *Allocation) Task() Task {
	if a.earlier == nil {
		return Task{Index: a.Index}
	}
	return *a.earlier
}

// takeTask gives a new allocation its index and its past.
func (s *State) takeTask(r *Request, a *Allocation, index int) {
	a.Index = index
	if r.putBack > 0 {
		if entry, found := s.tasks.Delete(taskEntry{request: r.Born, index: index}); found {
			a.earlier = entry.task
			r.putBack--
			return
		}
	}
	if r.Gang {
		a.earlier = s.Allocation(r.Allocations.First).earlier
	} else {
		r.Next++
	}
}

// putBack makes a task wait again. In a gang, the first member to end does that for all.
func (s *State) putBack(r *Request, a *Allocation, fact *events.Released) {
	if r.Restarts() {
		return
	}
	t := a.Task()
	t.Attempts, t.Retries, t.Losses = t.Attempts+1, max(t.Retries, fact.Retry), fact.Losses
	if r.Gang {
		t.Index = r.IndexAt(0)
	}
	if fact.FailedToStart && fact.Retry == 0 {
		t.FailedStarts++
	}
	t.AvoidUntil = cmp.Or(fact.AvoidUntil, t.AvoidUntil)
	if fact.AvoidUntil != 0 && !slices.Contains(t.FailedOn, fact.Node) {
		t.FailedOn = slices.Concat(t.FailedOn[max(0, len(t.FailedOn)+1-mostFailedOn):], []string{fact.Node})
	}
	s.fileTask(r, &t)
}

func (s *State) fileTask(r *Request, t *Task) {
	s.tasks.Set(taskEntry{request: r.Born, index: t.Index, task: t})
	r.putBack++
}

func (s *State) fileFailed(r *Request, index int) {
	s.tasks.Set(taskEntry{request: r.Born, failed: true, index: index})
	r.failed++
}

// endTask counts an index that has ended for good.
func (s *State) endTask(r *Request, index int, fact *events.Released) {
	switch outcome := outcomeOf(fact); {
	case outcome == events.OutcomeCancelled:
	case outcome != events.OutcomeCompleted:
		s.fileFailed(r, index)
	case !r.Gang || fact.Reason == events.ReleaseCompleted || r.Outcome == events.OutcomeCompleted:
		r.Done++
	}
}

func (s *State) dropTasks(r *Request) {
	for _, failed := range []bool{false, true} {
		for _, e := range slices.Collect(s.entriesOf(r, failed)) {
			s.tasks.Delete(e)
		}
	}
}

// Tally sums up the indexes of an array. It is nil for any other request, and under rules 1, which had no indexes.
func (s *State) Tally(r *Request) *events.Tally {
	count := r.Asked()
	if count <= 1 && r.Indexes.Len() == 0 || s.Rules == 1 {
		return nil
	}
	return &events.Tally{Count: count, Done: int(r.Done), Failed: int(r.failed), FailedIndexes: s.failedIndexes(r)}
}

func (s *State) failedIndexes(r *Request) string {
	if r.failed == 0 {
		return ""
	}
	var failed events.Indexes
	for e := range s.entriesOf(r, true) {
		failed.Append(e.index)
	}
	return failed.String()
}

// numberAllocations gives indexes to the work that rules 1 started. Which of the ended ones failed is not known.
func (s *State) numberAllocations(r *Request) {
	r.Dropped = 0
	if r.Next > 0 {
		return // it has them
	}
	if r.Outcome == events.OutcomeCompleted {
		r.Done = r.Ended
	}
	if !r.Gang {
		r.Next = r.Ended
	}
	for id := range s.OfRequest(r) {
		if a := s.Allocation(id); r.Gang {
			a.Index = r.IndexAt(a.Rank)
		} else {
			a.Index = int(r.Next)
			r.Next++
		}
	}
}
