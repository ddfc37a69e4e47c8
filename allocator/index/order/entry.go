package order

import (
	"math"
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// entryID is the handle of an entry. Each account has two entries: one for its partition's own requests, and one for borrowers.
type entryID int32

func entryOf(account state.AccountID, borrowing bool) entryID {
	if account == 0 {
		return 0
	}
	return entryID(2*int32(account) + count(borrowing))
}

func (id entryID) account() state.AccountID { return state.AccountID(id / 2) }
func (id entryID) borrowing() bool          { return id%2 == 1 }

// entry is an account's place among its siblings. It is filed in its parent's tree only while something waits under it.
type entry struct {
	filed    bool
	parent   entryID // kept here, since the account may be closed before the entry is removed
	children entryID // the tree of its configured children, for a parent
	lanes    LaneID  // the tree of its lanes, for a leaf
	// overLimit has the leaf's lanes that are parked for the user limit.
	overLimit flat.List[LaneID]

	// templateLeaves counts a parent's filed children that its template made.
	templateLeaves int32
	// fromTemplate is true for such a child. It is in the tree for slot. See template.go.
	fromTemplate bool
	slot         resource.Slot
	// fair is true while the entry is in the list of fair leaves that have running work, or share by user.
	fair bool
}

// summary describes some lanes. Awake and asleep are the smallest asks among the lanes in that state.
type summary struct {
	awake, asleep resource.Bound
	tags          state.Tags  // of the lanes that are asleep
	since         events.Time // the start of the longest wait, among the lanes that might reserve
	unheldSince   events.Time // the same, among the lanes with no clearing
	// These are of the lanes that are asleep: a lower bound on their expected runs, and the range of their standings.
	shortest       events.Duration
	senior, junior state.Standing
	// reserver is the standing of the most senior reservation.
	reserver state.Standing
	owns     bool // true if any lane has a claim
	mayFit   bool // false if every lane is known never to fit
}

var noLanes = summary{
	awake: resource.Nothing, asleep: resource.Nothing, since: math.MaxInt64, unheldSince: math.MaxInt64,
	shortest: math.MaxInt64, senior: state.NoStanding, reserver: state.NoStanding,
}

func (s *summary) merge(other *summary) {
	s.awake.Lower(&other.awake)
	s.since, s.mayFit = min(s.since, other.since), s.mayFit || other.mayFit
	s.unheldSince, s.owns = min(s.unheldSince, other.unheldSince), s.owns || other.owns
	s.shortest, s.senior, s.junior = min(s.shortest, other.shortest), min(s.senior, other.senior), max(s.junior, other.junior)
	s.reserver = min(s.reserver, other.reserver)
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

// refresh brings the touched entries, and all entries above them, up to date.
func (x *Index) refresh() {
	slices.Sort(x.stale)
	for _, id := range slices.Compact(x.stale) {
		for id != 0 {
			id = x.refileEntry(id)
		}
	}
	x.stale = x.stale[:0]
}

// refileEntry puts an entry where it belongs among its siblings, and returns its parent.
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

// treeUnder returns the tree of an entry's configured children. For entry 0 it returns the tree of root's entries.
func (x *Index) treeUnder(parent entryID) *entryID {
	if parent == 0 {
		return &x.roots
	}
	return &x.entries.At(parent).children
}

// listIfFair updates the list of leaves whose lanes must be ranked again when the cluster's totals change.
func (x *Index) listIfFair(id entryID, e *entry, a *state.Account) {
	q := x.s.Queue(a.Queue)
	switch fair := e.filed && e.lanes != 0 && (q.RunningApps > 0 && q.Policy.SharesByApp || q.Policy.SharesByUser); {
	case fair && !e.fair:
		e.fair = true
		x.fairLinks.Append(&x.fair, id)
	case !fair && e.fair:
		e.fair = false
		x.fairLinks.Remove(&x.fair, id)
	}
}

// eachChild yields the children of an entry whose summaries are wanted, in order, and reports whether it
// came to the end. The caller may change the summary of the child just yielded.
func (x *Index) eachChild(parent entryID, wanted func(*summary) bool, yield func(entryID) bool) bool {
	id := x.entryTrees.First(*x.treeUnder(parent), wanted)
	if x.entries.At(parent).templateLeaves > 0 {
		leaves := merger{x: x}
		leaves.begin(parent, wanted)
		for i := leaves.first(); i >= 0; i = leaves.first() {
			for ; id != 0 && x.entryTrees.Key(id).Compare(&leaves.heads[i].rank) < 0; id = x.entryTrees.Next(id, wanted) {
				if !yield(id) {
					return false
				}
			}
			if !yield(leaves.heads[i].entry) {
				return false
			}
			leaves.pass(i, wanted)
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
	return rules.QueueRankOf(x.s, x.s.Queue(a.Queue), partition, &x.s.Entitlement(a).Guarantee, new(a.Load()))
}

// summarizeEntry hides from searches the lanes of a queue that is at its max, or is on a partition with no nodes.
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

// headroom is an upper bound on the asks that an account's own max lets through.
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
