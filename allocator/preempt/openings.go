package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
)

// A seat is charged the whole loss of its victims. That overrates a victim which would make room for several seats,
// so a plan is tried again with such victims taken first.

// mostAlone is how many bulk victims are tried alone.
const mostAlone = 3

// openings returns sets of victims that might make a finished plan cheaper if they were taken first.
func (d *draft) openings() (openings [][]bulkVictim) {
	if len(d.seats) < 2 || len(d.stopped()) < 2 {
		return nil
	}
	blank := d.newDraft(d.r, approach{domain: d.domain, stepwise: d.stepwise})
	blank.updatedSearch()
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
