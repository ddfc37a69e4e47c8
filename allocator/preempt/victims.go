package preempt

import (
	"cmp"
	"iter"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// lossScale turns milliseconds into the fixed point that lost work is counted in.
const lossScale = 1 << 20

// victim is an allocation, along with the rest of its gang.
type victim struct {
	// first is the allocation or, in a gang, its oldest member.
	first    state.AllocationID
	request  state.RequestID
	ask      *resource.Vector
	leaf     state.AccountID
	app      state.AppID
	priority int32
	// members counts the allocations that stop, and here counts those of them on the node or under the max in question.
	members, here  int64
	gang, borrowed bool
	// exempt work is in a queue that is not preemptible. Protected work runs on a turn.
	exempt, protected bool
	// It is ending if it has not overrun, and should end within the grace. If that is trusted, it is not told to stop, and costs nothing.
	ending, trusted bool
	// ends is when its expected run is over, or -1 if it has none.
	started, ends events.Time
	// ran is the scaled time that all the members have run. Loss is that times the dominant share of one.
	ran, loss int64
	born      uint64
}

// rank breaks a tie in loss: borrowed work goes first, and then the lower priority.
func (v *victim) rank() int64 {
	if v.borrowed {
		return int64(v.priority)
	}
	return int64(v.priority) + 1<<32
}

// rankOf breaks a further tie towards the victim that is furthest from the request in the tree of queues.
// If the request may take that one, a nearer one would be owed its room in turn.
func (d *draft) rankOf(v *victim) int64 { return v.rank()<<16 + int64(d.nearness(v)) }

// cheaper orders victims by their loss. Of two that tie in rank as well, the newer goes first.
func cheaper(a, b *victim) int {
	if a.loss != b.loss {
		return cmp.Compare(a.loss, b.loss)
	}
	return cmp.Or(cmp.Compare(a.trustedUntil(), b.trustedUntil()), cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.born, a.born))
}

func (v *victim) trustedUntil() events.Time {
	if v.trusted {
		return v.ends
	}
	return 0
}

// trusting returns some victims with those that should soon end trusted to, or nil if there are none such.
func trusting(victims []*victim) []*victim {
	if !slices.ContainsFunc(victims, func(v *victim) bool { return v.ending }) {
		return nil
	}
	victims = slices.Clone(victims)
	for i, v := range victims {
		if v.ending {
			victims[i] = new(*v)
			victims[i].trusted, victims[i].ran, victims[i].loss = true, 0, 0
		}
	}
	return victims
}

// trustIndex picks one of a pair of caches: without trust in work that should soon end, and with it.
func trustIndex(trust bool) int {
	if trust {
		return 1
	}
	return 0
}

// victimOrders has the work on a node or under a max that has not been told to stop. Each order is sorted when it is first needed.
type victimOrders struct {
	all            []*victim
	byLoss, bySize []*victim
	// sizedBy is the total that bySize measures against.
	sizedBy resource.Vector
}

func (o *victimOrders) cheapestFirst() []*victim {
	if o.byLoss == nil {
		o.byLoss = slices.SortedFunc(slices.Values(o.all), cheaper)
	}
	return o.byLoss
}

// smallestFirst leaves the largest victims until last, since only a queue's last victim may take it below its guarantee.
// Only the lacking resources count.
func (o *victimOrders) smallestFirst(whole, lacking *resource.Vector) []*victim {
	total := &resource.Vector{}
	for slot := range lacking.Slots() {
		total.Set(slot, whole.At(slot))
	}
	size := func(v *victim) resource.Ratio {
		if v.trusted {
			return resource.Zero
		}
		return resource.Largest(new(resource.Vector{}.Plus(v.ask, v.members)), total)
	}
	if o.bySize == nil || !o.sizedBy.Equal(total) {
		o.sizedBy = *total
		o.bySize = slices.SortedStableFunc(slices.Values(o.cheapestFirst()), func(a, b *victim) int { return size(a).Compare(size(b)) })
	}
	return o.bySize
}

// nodeVictims is a node as a plan first sees it. Its victims are in order of the time that a unit of room would lose.
type nodeVictims struct {
	victimOrders
	// usage leaves out the work that is stopping, which will be gone by stoppedBy, and includes the clearings.
	usage     state.Usage
	stoppedBy events.Time
}

func (p *Planner) victimsOn(n *state.Node, trust bool) *nodeVictims {
	cached := p.onNode.At(n.ID)
	if cached[0] == nil {
		cached[0] = p.listVictims(n)
		cached[1] = cached[0]
		if all := trusting(cached[0].all); all != nil {
			slices.SortFunc(all, byRanForRoom)
			cached[1] = &nodeVictims{victimOrders{all: all}, cached[0].usage, cached[0].stoppedBy}
		}
	}
	return cached[trustIndex(trust)]
}

func (p *Planner) listVictims(n *state.Node) *nodeVictims {
	listed := p.listings.on(p.s, n)
	found := &nodeVictims{victimOrders{all: p.weigh(listed.victims, n.PartitionID)}, listed.usage, listed.stoppedBy}
	slices.SortStableFunc(found.all, byRanForRoom)
	for _, k := range n.Claims {
		if c := p.s.Claim(k.Claim); c.Kind == state.Clearing {
			found.usage.Place(n, &p.s.Shape(p.s.Request(c.Owner).Shape).Ask, k.Members)
		}
	}
	return found
}

// byRanForRoom puts the smaller of two first. Each loss is rounded down, so a bound that counted the larger could be too high.
func byRanForRoom(a, b *victim) int {
	return cmp.Or(cmp.Compare(a.ranForRoom(), b.ranForRoom()), cmp.Compare(a.loss, b.loss))
}

// ranForRoom spreads a victim's running time over its members on the node.
func (v *victim) ranForRoom() int64 {
	if v.here == 1 {
		return v.ran
	}
	return v.ran / v.here
}

func (p *Planner) victimsUnder(account state.AccountID, trust bool) *victimOrders {
	cached, a := p.underMax.At(account), p.s.Account(account)
	if cached[0] == nil {
		cached[0] = &victimOrders{all: p.weigh(victimsAmong(p.s, slices.Collect(p.s.Charged(a))), a.Partition)}
		cached[1] = cached[0]
		if all := trusting(cached[0].all); all != nil {
			cached[1] = &victimOrders{all: all}
		}
	}
	return cached[trustIndex(trust)]
}

// weigh works out what each of some victims would lose now, and returns them in reverse. A node's are then nearly sorted.
func (p *Planner) weigh(victims []victim, partition state.PartitionID) []*victim {
	weighed, total := make([]*victim, 0, len(victims)), &p.s.Partition(partition).Total
	grace := state.Millis(*p.s.Policy.Preemption.Grace)
	for i := len(victims) - 1; i >= 0; i-- {
		v := &victims[i]
		v.ran = resource.Ratio{Num: v.members * lossScale, Den: 1}.Floor(int64(max(1, p.s.Now-v.started)))
		v.loss = max(1, p.s.Share(v.ask, total).Floor(v.ran))
		from := v.ends - grace
		v.ending = from <= p.s.Now && p.s.Now <= v.ends
		if from > p.s.Now {
			p.Next = state.Earliest(p.Next, from)
		}
		weighed = append(weighed, v)
	}
	return weighed
}

// allocationsOf yields the allocations that end if a victim is taken.
func (p *Planner) allocationsOf(v *victim) iter.Seq[state.AllocationID] {
	if v.gang {
		return p.s.OfRequest(p.s.Request(v.request))
	}
	return func(yield func(state.AllocationID) bool) { yield(v.first) }
}
