package preempt

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
)

// mostWeighed is how many large victims are weighed for one plan, and mostScanned how far a long list is read to find them.
const (
	mostWeighed = 64
	mostScanned = 1024
)

// bulkVictim is a victim that would help several seats. Lacks has what the request lacks, in each place where it would.
type bulkVictim struct {
	*victim
	seats int
	lacks []resource.Vector
}

// bulkVictims returns those that lose less than the whole plan, the least for each seat first.
func (d *draft) bulkVictims(blank *draft) (found []bulkVictim) {
	sizes := d.singleSizes()
	large := blank.largeVictims(len(d.seats), func(v *victim) bool {
		return v.loss < d.cost.loss && (v.members > 1 || !slices.ContainsFunc(sizes, v.ask.Equal))
	})
	for _, v := range large[:min(len(large), mostWeighed)] {
		if b := blank.inBulk(v, len(d.seats)); b.seats > 1 {
			found = append(found, b)
		}
	}
	slices.SortStableFunc(found, func(a, b bulkVictim) int { return cmp.Compare(a.loss/int64(a.seats), b.loss/int64(b.seats)) })
	return found
}

// singleSizes returns the sizes of the plan's victims that are not gangs. Others of those sizes have been compared fairly.
func (d *draft) singleSizes() (sizes []*resource.Vector) {
	for _, v := range d.stopped() {
		if v.members == 1 && !slices.ContainsFunc(sizes, v.ask.Equal) {
			sizes = append(sizes, v.ask)
		}
	}
	return sizes
}

// isLarge reports whether a victim is a gang, or holds twice what one seat needs of some resource.
func (d *draft) isLarge(v *victim) bool {
	return v.members > 1 || slices.ContainsFunc(d.shape.Needs, func(need state.Need) bool { return v.ask.At(need.Slot)/2 >= need.Amount })
}

// largeVictims returns wanted ones that might be taken, by the loss of one member. It looks among the gangs, under the maxes
// that stop some seats, and on the most promising nodes, whose bounds count only the part of a victim that one seat needs.
func (d *draft) largeVictims(seats int, wanted func(*victim) bool) (large []*victim) {
	gather := func(victims []*victim) {
		victims = victims[:min(len(victims), mostScanned)]
		d.Work += 1 + len(victims)/8
		for _, v := range victims {
			if !v.trusted && wanted(v) && d.isLarge(v) && d.mightTake(v) && !d.warned[v.first] {
				large = append(large, v)
			}
		}
	}
	gather(d.gangs())
	for id := d.r.Account; d.s.Account(id).Parent != 0; id = d.s.Account(id).Parent {
		if !new(d.missingUnder(id, int64(seats))).IsZero() {
			gather(d.victimsUnder(id, d.trust).cheapestFirst())
		}
	}
	visited := 0
	d.promising(func(b *bound) (keep, more bool) {
		gather(d.victimsOn(b.node, d.trust).all)
		visited++
		return true, visited < mostCompared
	})
	d.Work += len(large) / 2
	return byLossOfOne(large)
}

// byLossOfOne sorts victims by the loss of one member, and keeps each gang once.
func byLossOfOne(victims []*victim) []*victim {
	slices.SortFunc(victims, func(a, b *victim) int {
		if x, y := a.loss/a.members, b.loss/b.members; x != y {
			return cmp.Compare(x, y)
		}
		return cheaper(a, b)
	})
	return slices.CompactFunc(victims, func(a, b *victim) bool { return a.first == b.first })
}

// gangs returns those that have a member on a node that the draft could use. Like requests share the list.
func (d *draft) gangs() []*victim {
	if d.search.gangs != nil {
		return d.search.gangs
	}
	gangs, met := []*victim{}, map[state.AllocationID]bool{}
	for _, n := range d.usableNodes() {
		d.Work++
		for _, v := range d.victimsOn(n, d.trust).all {
			if v.members > 1 && !met[v.first] {
				gangs, met[v.first] = append(gangs, v), true
			}
		}
	}
	d.Work += len(gangs)
	d.search.gangs = byLossOfOne(gangs)
	return d.search.gangs
}

func (d *draft) usableNodes() (nodes []*state.Node) {
	if d.domain != nil {
		return d.domain.nodes
	}
	for id := range d.s.LiveNodes() {
		if n := d.s.Node(id); d.probe.LacksOnlyRoom(n, d.probe.Home) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// inBulk counts the seats that a victim would help, up to some number: with headroom if they lack that, and otherwise with room.
// The draft must be blank.
func (d *draft) inBulk(v *victim, most int) bulkVictim {
	b := bulkVictim{victim: v}
	if lacking := d.headroomHeldBy(v, most); !lacking.IsZero() {
		b.seats, b.lacks = most, []resource.Vector{lacking}
		for slot := range lacking.Slots() {
			b.seats = min(b.seats, int(v.ask.At(slot)*v.members/d.shape.Ask.At(slot)))
		}
		return b
	}
	d.setGone(v, true)
	defer d.setGone(v, false)
	met := map[state.NodeID]bool{}
	for id := range d.allocationsOf(v) {
		if n := d.s.Node(d.s.Allocation(id).Node); !met[n.ID] && b.seats < most {
			met[n.ID] = true
			d.countRoomOn(n, &b, most)
		}
	}
	return b
}

// headroomHeldBy returns what some seats lack under the lowest max that stops them, of those that a victim would help with.
func (d *draft) headroomHeldBy(v *victim, seats int) resource.Vector {
	for id := meeting(d.s, d.r.Account, v.leaf); d.s.Account(id).Parent != 0; id = d.s.Account(id).Parent {
		if lacking := d.missingUnder(id, int64(seats)); v.ask.Overlaps(&lacking) {
			return lacking
		}
	}
	return resource.Vector{}
}

// countRoomOn adds the seats that a node has gained from a victim that is gone. Part of a seat counts as one.
func (d *draft) countRoomOn(n *state.Node, b *bulkVictim, most int) {
	d.Work += lookWork
	usage, allowed := d.victimsOn(n, d.trust).usage, min(most, d.probe.LeftOnHost(n))
	before := d.s.Seats(d.shape, n, &usage)
	if before >= allowed || !d.mayUse(n) || !d.probe.LacksOnlyRoom(n, d.probe.Home) {
		return
	}
	if lacking := d.s.MissingFor(d.shape, n, usage, before+1); b.ask.Overlaps(&lacking) {
		gained := max(1, min(allowed, d.s.Seats(d.shape, n, d.peekUsage(n)))-before)
		b.seats, b.lacks = min(most, b.seats+gained), append(b.lacks, lacking)
	}
}
