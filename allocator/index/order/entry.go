package order

import (
	"math"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// entryID is the handle of a seat. Each account has two: one for its
// partition's own requests, and one for borrowers.
type entryID int32

func entryOf(account state.AccountID, borrowing bool) entryID {
	if account == 0 {
		return 0
	}
	return entryID(2*int32(account) + count(borrowing))
}

func (id entryID) account() state.AccountID { return state.AccountID(id / 2) }
func (id entryID) borrowing() bool          { return id%2 == 1 }

// entry is an account's place among its siblings. It is taken only while something waits under it.
type entry struct {
	filed    bool
	parent   entryID // kept here, since the account may go before the seat does
	children entryID // the tree of its configured children, for a parent
	lanes    LaneID  // the tree of its lanes, for a leaf

	// templateLeaves counts, for a parent, its children that are among [madeSeats].
	templateLeaves int32
	// fromTemplate is true for one of those, which is filed under slot.
	fromTemplate bool
	slot         resource.Slot
	// fair is true while it is listed as a fair leaf in which something runs.
	fair bool
}

// summary is the least that any of some lanes asks for.
type summary struct {
	awake, asleep resource.Bound
	tags          state.Tags  // of those asleep
	since         events.Time // the start of the longest wait, among those that might reserve
	mayFit        bool        // false if all are known never to fit
}

// noLanes is the summary of none.
var noLanes = summary{awake: resource.Nothing, asleep: resource.Nothing, since: math.MaxInt64}

func (s *summary) merge(other *summary) {
	s.awake.Lower(&other.awake)
	s.since, s.mayFit = min(s.since, other.since), s.mayFit || other.mayFit
	if other.tags != 0 {
		s.asleep.Lower(&other.asleep)
		s.tags |= other.tags
	}
}

func (x *Index) touch(id entryID) {
	if last := len(x.stale) - 1; last < 0 || x.stale[last] != id {
		x.stale = append(x.stale, id)
	}
}

// refresh brings the touched entries, and all above them, up to date.
func (x *Index) refresh() {
	slices.Sort(x.stale)
	for _, id := range slices.Compact(x.stale) {
		for id != 0 {
			id = x.refileEntry(id)
		}
	}
	x.stale = x.stale[:0]
}

// refileEntry puts a seat where it belongs among its siblings, and returns its parent.
func (x *Index) refileEntry(id entryID) entryID {
	e, account := x.entries.At(id), x.s.Account(id.account())
	wasFiled := e.filed
	if !wasFiled {
		e.parent, e.fromTemplate = entryOf(account.Parent, id.borrowing()), account.FromTemplate
	}
	e.filed = (e.children != 0 || e.lanes != 0 || e.templateLeaves > 0) && account.Queue != 0
	x.listIfFair(id, e, account)
	switch siblings := x.treeUnder(e.parent); {
	case !e.filed && !wasFiled:
	case !e.filed && e.fromTemplate:
		x.removeTemplateLeaf(id)
	case !e.filed:
		x.entryTrees.Remove(siblings, id)
	case e.fromTemplate:
		x.s.Effort += state.CheckEffort
		x.fileTemplateLeaf(id, account, wasFiled)
	case wasFiled:
		x.entryTrees.Move(siblings, id, x.queueRank(id, account), x.summarizeEntry(id, account))
	default:
		x.entryTrees.Insert(siblings, id, x.queueRank(id, account), x.summarizeEntry(id, account))
	}
	return e.parent
}

// treeUnder returns the tree of a seat's configured children or, for no seat, that of root's entries.
func (x *Index) treeUnder(parent entryID) *entryID {
	if parent == 0 {
		return &x.roots
	}
	return &x.entries.At(parent).children
}

// listIfFair keeps the list of the seats whose lanes a change of totals may reorder.
func (x *Index) listIfFair(id entryID, e *entry, a *state.Account) {
	q := x.s.Queue(a.Queue)
	switch fair := e.filed && e.lanes != 0 && q.RunningApps > 0 && q.Policy.Ordering == events.OrderingFair; {
	case fair && !e.fair:
		e.fair = true
		x.fairLinks.Append(&x.fair, id)
	case !fair && e.fair:
		e.fair = false
		x.fairLinks.Remove(&x.fair, id)
	}
}

// eachChild yields, in the order that they are served, the seats under one whose summaries are wanted. Nil wants all.
// It reports whether it came to the end. The summary of the seat just yielded may change.
func (x *Index) eachChild(parent entryID, wanted func(*summary) bool, yield func(entryID) bool) bool {
	id := x.entryTrees.First(*x.treeUnder(parent), wanted)
	if x.entries.At(parent).templateLeaves > 0 {
		made := merger{x: x}
		made.begin(parent, wanted)
		for i := made.first(); i >= 0; i = made.first() {
			for ; id != 0 && x.entryTrees.Key(id).Compare(&made.heads[i].rank) < 0; id = x.entryTrees.Next(id, wanted) {
				if !yield(id) {
					return false
				}
			}
			if !yield(made.heads[i].entry) {
				return false
			}
			made.pass(i, wanted)
		}
	}
	for id != 0 && yield(id) {
		id = x.entryTrees.Next(id, wanted)
	}
	return id == 0
}

func (x *Index) queueRank(id entryID, a *state.Account) rules.QueueRank {
	x.s.Effort += state.CheckEffort
	partition := x.s.Partition(a.Partition)
	if a.Parent == 0 {
		return rules.RootRank(partition.Name, id.borrowing())
	}
	return rules.QueueRankOf(x.s, x.s.Queue(a.Queue), partition, &x.s.Entitlement(a).Guarantee, new(a.UsedOrReserved()))
}

// summarizeEntry hides the lanes of a queue that is at its max, or on a
// partition with no nodes, so that no search goes there.
func (x *Index) summarizeEntry(id entryID, a *state.Account) summary {
	e, sum := x.entries.At(id), noLanes
	if e.lanes != 0 {
		sum = *x.laneTrees.Summary(e.lanes)
	} else if e.children != 0 {
		sum = *x.entryTrees.Summary(e.children)
	}
	if e.templateLeaves > 0 {
		sum.merge(new(x.summaryOfTemplate(id)))
	}
	if !sum.awake.Within(new(x.headroom(a))) || x.s.Partition(a.Partition).Nodes == 0 {
		sum.awake = resource.Nothing
	}
	return sum
}

// headroom bounds the asks that an account's own limit lets through.
func (x *Index) headroom(a *state.Account) resource.Bound {
	return headroomUnder(&x.s.Entitlement(a).Limit, &a.Used)
}

func headroomUnder(limit, used *resource.Vector) resource.Bound {
	left := func(slot resource.Slot) int64 { return max(0, limit.At(slot)-used.At(slot)) }
	others := int64(0)
	for slot := resource.Disk; slot < limit.Len(); slot++ {
		others = resource.Sum(others, left(slot))
	}
	return resource.Bound{left(resource.CPU), left(resource.Memory), left(resource.GPU), others, 1}
}
