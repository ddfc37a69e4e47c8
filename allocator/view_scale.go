package allocator

import (
	"fmt"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// firstPatience is how many nodes in a row may start nothing, before a trial looks whether any number of them would.
const firstPatience = 32

// Scale lets up to most nodes of one shape join, one after another and with no time passing, and reports the last that starts anything.
// Nodes only add to what the earlier ones started, so one pass answers for every number of them. Once outOfTime returns
// true, it answers for those that it has tried. Call it on a clone.
func (a *Allocator) Scale(shape events.NodeShape, most int, outOfTime func() bool) (events.Scaling, *events.Error) {
	t := scaleTrial{rehearsal: a.rehearse(), shape: shape}
	if err := a.checkCapacity(a.s.Node(0), shape.Resources); err != nil {
		return events.Scaling{}, err
	}
	a.catchUp()
	t.More = true
	for patience := firstPatience; t.More && t.joined < most && a.s.WaitingRequests() > 0 && !outOfTime(); {
		t.join()
		if t.joined-t.Nodes >= patience {
			t.lookAhead()
			patience *= 2
		}
	}
	if t.More {
		t.lookAhead()
	}
	t.removeFrom(t.Nodes)
	t.StillWait = a.pendingByVerdict()
	t.Later = max(0, t.Later-t.StillWait[events.VerdictDelayed])
	for i := range t.Nodes {
		if t.node(i).Allocations.Len == 0 {
			t.Empty++
		}
	}
	return t.Scaling, nil
}

// catchUp starts what needs no new node, as it may after a rejected input or under newer rules.
func (a *Allocator) catchUp() {
	a.begin(a.s.Now, events.Input{Seq: a.s.Seq + 1})
	a.upgrade()
	a.settle()
	a.finishStep()
}

type scaleTrial struct {
	rehearsal
	events.Scaling
	shape events.NodeShape
	// joined counts the new nodes. Those past the first Nodes run nothing.
	joined int
}

// newNodeName returns a name that no real node can have, so no request or booking names it. Such names sort last, and in order.
func newNodeName(i int) string { return fmt.Sprintf("~%06d", i) }

func (t *scaleTrial) node(i int) *state.Node { return t.a.s.Node(t.a.s.FindNode(newNodeName(i))) }

// join decides the first heartbeat of one more node.
func (t *scaleTrial) join() {
	decisions := t.send(t.a.s.Now, newNodeName(t.joined), t.shape.Heartbeat())
	t.joined++
	for _, d := range decisions {
		if _, started := d.Fact.(*events.Allocated); started {
			t.Nodes, t.Start = t.joined, t.Start+1
		}
	}
}

// lookAhead finds out whether anything could start with very many more nodes, and starts nothing.
// It adds enough of them for the largest gang. All that the others would do is to raise the shares of the cluster.
func (t *scaleTrial) lookAhead() {
	a, before := t.a, t.joined
	defer t.removeFrom(before)
	t.More = false
	for range a.largestWaitingGang() {
		if a.describe(newNodeName(t.joined), t.shape.Heartbeat()) != nil {
			return // the cluster is too large to count
		}
		t.joined++
	}
	if t.joined == before {
		return // nothing waits
	}
	defer a.s.SupposeCopies(t.node(before), events.MaxScaleNodes)()
	a.reshare()
	if t.More = a.search(); !t.More {
		t.Later = a.pendingByVerdict()[events.VerdictDelayed]
	}
}

// removeFrom takes away all but the first few of the new nodes.
func (t *scaleTrial) removeFrom(keep int) {
	for ; t.joined > keep; t.joined-- {
		if n := t.node(t.joined - 1); n.Live {
			_ = t.a.remove(n) // it runs nothing
		}
	}
	t.a.reshare()
	t.a.step.decisions = nil
}

func (a *Allocator) largestWaitingGang() (largest int) {
	for _, id := range a.order.Unordered() {
		largest = max(largest, a.s.Request(id).GangSize())
	}
	return largest
}

// pendingByVerdict is like [Allocator.WaitingByVerdict], but counts allocations.
func (a *Allocator) pendingByVerdict() map[events.Verdict]int {
	counts, waiting := map[events.Verdict]int{}, a.order.ByLane(a.order.Leaves())
	for i, verdict := range a.verdicts(waiting) {
		counts[verdict] += a.s.Request(waiting[i]).Pending()
	}
	for id := range a.s.Requests() {
		if r := a.s.Request(id); r.Blocked && r.Waiting() > 0 {
			counts[events.VerdictBlocked] += r.Waiting()
		}
	}
	return counts
}
