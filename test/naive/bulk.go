package naive

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// bulkVictim is a victim that would help several seats. Lacks has what the request lacks, in each place where it would.
type bulkVictim struct {
	victim
	seats int
	lacks [][]string
}

// withOpenings returns a draft, and others that begin by taking victims which would make room for several of its seats.
func (p plan) withOpenings() []plan {
	all := []plan{p}
	if !p.isWhole() || len(p.seated) < 2 || len(p.untrusted()) < 2 {
		return all
	}
	for _, opening := range p.openings() {
		next := p.blank()
		next.goes = nil
		all = append(all, next.open(opening).draft())
	}
	return all
}

// openings are the plan's own largest victims, all the bargains that could replace its dearest seats, and each of the best three alone.
func (p plan) openings() (openings [][]bulkVictim) {
	var own, together []bulkVictim
	seats := 0
	for _, b := range sorted(p.inBulk(p.untrusted()), func(x, y bulkVictim) int { return y.seats - x.seats }) {
		if seats < len(p.seated) {
			own, seats = append(own, b), seats+b.seats
		}
	}
	if len(own) > 0 && len(own) < len(p.untrusted()) {
		openings = append(openings, own)
	}
	losses := reversed(slices.Sorted(slices.Values(p.losses)))
	bargains := filter(p.otherBulkVictims(), func(b bulkVictim) bool { return b.undercuts(losses) })
	for _, b := range bargains {
		if b.undercuts(losses) {
			together, losses = append(together, b), losses[min(len(losses), b.seats):]
		}
	}
	if len(together) > 1 {
		openings = append(openings, together)
	}
	return slices.AppendSeq(openings, slices.Chunk(bargains[:min(len(bargains), 3)], 1))
}

// undercuts reports whether the victim loses less than the first of some seats that it could replace.
func (b bulkVictim) undercuts(losses []amount) bool {
	var replaced amount
	for _, loss := range losses[:min(len(losses), b.seats)] {
		replaced += min(loss, endless-replaced)
	}
	return b.loss < replaced
}

// otherBulkVictims returns those that lose less than the whole plan, the least for each seat first.
// It leaves out single allocations of the sizes that the plan has taken, which were compared fairly.
func (p plan) otherBulkVictims() []bulkVictim {
	work := p.a.charged(p.a.queue(events.RootQueue), p.r.Partition)
	victims := filter(p.blank().victimsAmong(work), func(v victim) bool {
		isLike := func(t victim) bool { return len(v.work)+len(t.work) == 2 && maps.Equal(v.Resources, t.Resources) }
		return !v.isTrusted() && v.loss < lossOf(p.taken) && p.mightTake(v) && !slices.ContainsFunc(p.untrusted(), isLike)
	})
	victims = sorted(victims, func(x, y victim) int { return cmp.Compare(x.loss/amount(len(x.work)), y.loss/amount(len(y.work))) })
	return sorted(p.inBulk(victims), func(x, y bulkVictim) int { return cmp.Compare(x.loss/amount(x.seats), y.loss/amount(y.seats)) })
}

// inBulk returns those of some victims that are gangs or twice as large as a seat, and would help several of the plan's seats.
func (p plan) inBulk(victims []victim) (found []bulkVictim) {
	for _, v := range victims {
		isLarge := slices.ContainsFunc(p.r.Resources.Names(), func(name string) bool { return v.Resources[name]/2 >= p.r.Resources[name] })
		if b := p.blank().helped(v, len(p.seated)); b.seats > 1 && (isLarge || len(v.work) > 1) {
			found = append(found, b)
		}
	}
	return found
}

// helped counts the seats that a victim would help, up to some number: with headroom if they lack that, and otherwise with room.
func (p plan) helped(v victim, most int) bulkVictim {
	a, r, b := p.a, p.r, bulkVictim{victim: v}
	for _, q := range a.queue(r.Queue).lineage() {
		if lacking := p.lacksUnder(q, most).Names(); q.holds(v.request) && overlap(lacking, v.Resources.Names()) {
			b.seats, b.lacks = most, [][]string{lacking}
			for _, name := range lacking {
				b.seats = min(b.seats, int(used(v.work)[name]/r.Resources[name]))
			}
			return b
		}
	}
	for _, n := range unique(nodesUnder(v.work)) {
		before, allowed := a.seats(r, p.view(n)), p.mostOnHost(n, most)
		if b.seats == most || before >= allowed || !slices.Contains(p.usable(), n) {
			continue
		}
		if lacking := a.lacksOn(r, p.view(n).withMore(r, before)).Names(); overlap(lacking, v.Resources.Names()) {
			gained := max(1, min(allowed, a.seats(r, p.taking(v).view(n)))-before)
			b.seats, b.lacks = min(most, b.seats+gained), append(b.lacks, lacking)
		}
	}
	return b
}

// open takes each of some victims that the request has a right to, in every place where it would help.
func (p plan) open(opening []bulkVictim) plan {
	for _, b := range opening {
		v := b.victim
		if slices.ContainsFunc(b.lacks, func(lacking []string) bool { return !p.mayTake(v, p.want(lacking)) }) {
			continue
		}
		v.wanted = p.want(b.lacks[0])
		p = p.takingInOrder(v)
		p.rank = max(p.rank, p.rankOf(v))
		if p.last == nil && p.needsDebt(v) {
			p.last = &v
		}
	}
	return p
}

// owesBeforeLast reports whether a victim would owe the room if the opening's first victim were taken after it, and that one still would.
func (p plan) owesBeforeLast(v victim, w want) bool {
	if p.last == nil {
		return false
	}
	p = p.sparing(*p.last)
	return p.owes(v, w) && p.taking(v).owes(*p.last, p.last.wanted)
}
