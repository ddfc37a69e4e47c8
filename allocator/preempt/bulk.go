package preempt

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

// A seat is charged the whole loss of its victims. That overrates a victim which would make room for several seats,
// so a plan is tried again with such victims taken first.

const (
	// mostWeighed is how many large victims are looked at for one plan, and mostAlone how many of them are tried alone.
	mostWeighed = 64
	mostAlone   = 3
)

// bulkVictim is a victim that would help several seats. Lacks has what the request lacks, in each place where it would.
type bulkVictim struct {
	*victim
	seats int
	lacks []resource.Vector
}

// openings returns sets of victims that might make a finished plan cheaper if they were taken first.
func (d *draft) openings() (openings [][]bulkVictim) {
	if len(d.seats) < 2 || len(d.stopped()) < 2 {
		return nil
	}
	blank := d.newDraft(d.r, approach{domain: d.domain, stepwise: d.stepwise})
	blank.search = d.search
	if own := d.largestOwn(blank); len(own) > 0 && len(own) < len(d.stopped()) {
		openings = append(openings, own)
	}
	dearestFirst := slices.Sorted(slices.Values(d.losses))
	slices.Reverse(dearestFirst)
	bargains := slices.DeleteFunc(d.bulkVictims(blank), func(b bulkVictim) bool { return !b.undercuts(dearestFirst) })
	if together := replacing(dearestFirst, bargains); len(together) > 1 {
		openings = append(openings, together)
	}
	for _, b := range bargains[:min(len(bargains), mostAlone)] {
		openings = append(openings, []bulkVictim{b})
	}
	return openings
}

// largestOwn returns as few of the plan's own victims as might hold all its seats. Seats that move there need their victims no more.
func (d *draft) largestOwn(blank *draft) (own []bulkVictim) {
	for _, v := range d.stopped() {
		if !d.isLarge(v) {
			continue
		}
		if b := blank.inBulk(v, len(d.seats)); b.seats > 1 {
			own = append(own, b)
		}
	}
	slices.SortStableFunc(own, func(a, b bulkVictim) int { return b.seats - a.seats })
	seats := 0
	for i, b := range own {
		if seats += b.seats; seats >= len(d.seats) {
			return own[:i+1]
		}
	}
	return own
}

// undercuts reports whether the victim loses less than the first of some seats that it could replace.
func (b *bulkVictim) undercuts(losses []int64) bool {
	var replaced int64
	for _, loss := range losses[:min(len(losses), b.seats)] {
		replaced = resource.Sum(replaced, loss)
	}
	return b.loss < replaced
}

// replacing returns the victims that each undercut the first seats which are left.
func replacing(losses []int64, victims []bulkVictim) (together []bulkVictim) {
	for _, b := range victims {
		if b.undercuts(losses) {
			together, losses = append(together, b), losses[min(len(losses), b.seats):]
		}
	}
	return together
}

// bulkVictims returns those that lose less than the whole plan, the least for each seat first.
func (d *draft) bulkVictims(blank *draft) (found []bulkVictim) {
	weighed, sizes := 0, d.singleSizes()
	for _, v := range d.largeVictims() {
		if weighed == mostWeighed || v.loss/v.members >= d.cost.loss {
			break
		}
		d.Work++
		if v.loss >= d.cost.loss || d.warned[v.first] || !blank.mightTake(v) || v.members == 1 && slices.ContainsFunc(sizes, v.ask.Equal) {
			continue
		}
		weighed++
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

// largeVictims returns those on the nodes that the draft could use, by the loss of one member. Like requests share the list.
func (d *draft) largeVictims() []*victim {
	s := d.search
	if s.large != nil {
		return s.large
	}
	s.large = []*victim{}
	met := map[state.AllocationID]bool{}
	for _, n := range d.usableNodes() {
		victims := d.victimsOn(n, d.trust).all
		d.Work += 1 + len(victims)/8
		for _, v := range victims {
			if !v.trusted && d.isLarge(v) && !(v.gang && met[v.first]) {
				s.large = append(s.large, v)
			}
			if v.gang {
				met[v.first] = true
			}
		}
	}
	d.Work += len(s.large)
	slices.SortFunc(s.large, func(a, b *victim) int {
		if x, y := a.loss/a.members, b.loss/b.members; x != y {
			return cmp.Compare(x, y)
		}
		return cheaper(a, b)
	})
	return s.large
}

func (d *draft) usableNodes() (nodes []*state.Node) {
	if d.domain != nil {
		for _, b := range d.domain.bounds {
			nodes = append(nodes, b.node)
		}
		return nodes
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
	usage.Place(n, &d.shape.Ask, before)
	if lacking := d.s.Missing(d.shape, n, &usage); b.ask.Overlaps(&lacking) {
		gained := max(1, min(allowed, d.s.Seats(d.shape, n, d.peekUsage(n)))-before)
		b.seats, b.lacks = min(most, b.seats+gained), append(b.lacks, lacking)
	}
}

// open takes each victim of the opening that the request has a right to, in every place where it would help.
func (d *draft) open() {
	for _, b := range d.opening {
		if slices.ContainsFunc(b.lacks, func(lacking resource.Vector) bool { return !d.mayTake(b.victim, d.want(lacking)) }) {
			continue
		}
		t := taking{b.victim, d.want(b.lacks[0])}
		d.take(t)
		d.cost.rank = max(d.cost.rank, d.rankOf(t.victim))
		if d.needsDebt(t.victim) && d.last == nil {
			d.last = &t
		}
	}
}

// owesBeforeLast reports whether a victim would owe the room if the opening's first victim were taken after it, and that one still would.
// Only a queue's last victim may take it below its guarantee, and a large one is the likeliest to.
func (d *draft) owesBeforeLast(v *victim, w *rules.Want) bool {
	if d.last == nil {
		return false
	}
	d.chargeVictim(d.last.victim, +1)
	defer d.chargeVictim(d.last.victim, -1)
	if !d.owes(v, w) {
		return false
	}
	d.chargeVictim(v, -1)
	defer d.chargeVictim(v, +1)
	return d.owes(d.last.victim, d.last.want)
}
