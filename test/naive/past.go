package naive

import (
	"math/big"

	"github.com/allot/allot/events"
)

// Means and fractions have 64 bits after the point, and each product is rounded down.

const pastWeight = 128

// holder is a queue on a partition, or a user in a leaf there.
type holder struct{ queue, partition, user string }

type pastKey struct {
	holder
	resource string
}

// past has the mean use before the present period, and the sum of each millisecond's use within it.
type past struct{ mean, sum *big.Int }

// halfLifeUnder returns the one that orders the queues under a queue, or its users, or 0.
func (q *queue) halfLifeUnder() events.Time {
	return millis(*inherited(q, func(q *queue) *events.Duration { return q.HalfLife }))
}

func (q *queue) sharesByUser() bool {
	return q.isLeaf() && q.ordering() == events.OrderingFair && q.halfLifeUnder() != 0
}

// halfLife returns 0 if a holder's past does not count.
func (a *Allocator) halfLife(h holder) events.Time {
	switch q := a.queue(h.queue); {
	case q != nil && h.user == "":
		return q.parent.halfLifeUnder()
	case q != nil && q.sharesByUser():
		return q.halfLifeUnder()
	}
	return 0
}

// periods returns how long each lasts, and the fraction that it leaves.
func periods(halfLife events.Time) (length events.Time, leaves *big.Int) {
	const precision = 256
	leaves, count := new(big.Int).Lsh(big.NewInt(1), precision-1), events.Time(1)
	for ; count < 1024 && halfLife/(2*count) >= second; count *= 2 {
		leaves.Sqrt(leaves.Lsh(leaves, precision))
	}
	return halfLife / count, leaves.Rsh(leaves, precision-64)
}

func times(x, fraction *big.Int) *big.Int { return new(big.Int).Rsh(new(big.Int).Mul(x, fraction), 64) }

// power squares, since the rounding depends on the order of the products.
func power(fraction *big.Int, n events.Time) *big.Int {
	switch {
	case n == 1:
		return fraction
	case n%2 == 1:
		return times(power(fraction, n-1), fraction)
	}
	root := power(fraction, n/2)
	return times(root, root)
}

func (p past) plus(use amount, lasting events.Time) past {
	more := new(big.Int).Mul(big.NewInt(int64(use)), big.NewInt(int64(lasting)))
	return past{p.mean, more.Add(more, p.sum)}
}

// faded ends a stretch of time, which leaves some fraction of the mean.
func (p past) faded(length events.Time, leaves *big.Int) past {
	recent := new(big.Int).Div(new(big.Int).Lsh(p.sum, 64), big.NewInt(int64(length)))
	rest := new(big.Int).SetUint64(^leaves.Uint64())
	return past{new(big.Int).Add(times(p.mean, leaves), times(recent, rest)), new(big.Int)}
}

// weighed is the mean times its weight, to the nearest whole number.
func (p past) weighed() amount {
	halves := new(big.Int).Rsh(new(big.Int).Mul(p.mean, big.NewInt(pastWeight)), 63)
	return amount(halves.Int64()+1) / 2
}

// presentUse returns what each holder whose past counts uses now.
func (a *Allocator) presentUse() map[pastKey]amount {
	use := map[pastKey]amount{}
	for _, x := range a.allRunning() {
		holders := []holder{{x.Queue, x.node.Partition, x.user()}}
		for _, q := range a.queue(x.Queue).lineage() {
			holders = append(holders, holder{q.path, x.node.Partition, ""})
		}
		for _, h := range filter(holders, func(h holder) bool { return a.halfLife(h) != 0 }) {
			for name, each := range x.Resources {
				use[pastKey{h, name}] += each
			}
		}
	}
	return use
}

// remember counts the time since the last input, in which nothing has started or ended.
func (a *Allocator) remember(since events.Time) {
	if since == a.now {
		return
	}
	use := a.presentUse()
	for key := range use {
		if _, known := a.pasts[key]; !known {
			a.pasts[key] = past{new(big.Int), new(big.Int)}
		}
	}
	for key, p := range a.pasts {
		length, leaves := periods(a.halfLife(key.holder))
		end, start := since-since%length+length, a.now-a.now%length
		if a.now < end {
			a.pasts[key] = p.plus(use[key], a.now-since)
			continue
		}
		p = p.plus(use[key], end-since).faded(length, leaves)
		if start > end {
			p = p.plus(use[key], start-end).faded(start-end, power(leaves, (start-end)/length))
		}
		a.pasts[key] = p.plus(use[key], a.now-start)
		if use[key] == 0 && p.weighed() == 0 {
			delete(a.pasts, key)
		}
	}
}

// replaceConfig ends the period of each past whose half-life changes, and forgets those that have none.
func (a *Allocator) replaceConfig(config *events.Config) {
	before := map[pastKey]events.Time{}
	for key := range a.pasts {
		before[key] = a.halfLife(key.holder)
	}
	a.config = config
	for key := range a.pasts {
		if halfLife := a.halfLife(key.holder); halfLife == 0 {
			delete(a.pasts, key)
		} else if halfLife != before[key] {
			a.pasts[key] = a.pasts[key].faded(periods(before[key]))
		}
	}
}

// withPast adds a holder's weighed past to its present use.
func (a *Allocator) withPast(h holder, present events.Resources) events.Resources {
	for key, p := range a.pasts {
		if key.holder == h {
			present[key.resource] += p.weighed()
		}
	}
	return present
}

// load is what ranks a queue among its siblings.
func (a *Allocator) load(q *queue, partition string) events.Resources {
	return a.withPast(holder{q.path, partition, ""}, a.claimed(q, partition))
}

// shareOfUser is what ranks a request in a leaf that shares by user.
func (a *Allocator) shareOfUser(r *request, leaf *queue, total events.Resources) ratio {
	if leaf.weight(r.user()) == 0 {
		return ratio{endless, 1}
	}
	own := filter(a.charged(leaf, r.Partition), func(x *allocation) bool { return x.user() == r.user() })
	share := a.share(a.withPast(holder{r.Queue, r.Partition, r.user()}, used(own)), total)
	return ratio{floor(share.num, million, leaf.weight(r.user())), share.den}
}
