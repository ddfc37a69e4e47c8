package naive

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/allot/allot/events"
)

// formula is YARN's user limit for one request on one partition. Its amounts
// are dominant shares in fixed point, rounded up, in which all is the whole partition.
type formula struct {
	a         *Allocator
	r         *request
	leaf      *queue
	partition string
	total     events.Resources
	all, step amount
}

func (a *Allocator) newFormula(r *request, partition string, total events.Resources) *formula {
	f := &formula{a: a, r: r, leaf: a.queue(r.Queue), partition: partition, total: total}
	name, _ := a.dominant(used(a.charged(f.leaf, partition)), total)
	f.all = total[name] << max(0, 40-bits.Len64(uint64(total[name])))
	f.step = f.share(a.config.MinAllocation)
	return f
}

func (q *queue) userLimitKeys() (percent, factor *events.Number) {
	return inherited(q, func(q *queue) *events.Number { return q.MinUserPercent }),
		inherited(q, func(q *queue) *events.Number { return q.UserLimitFactor })
}

func (f *formula) share(part events.Resources) amount {
	share := f.a.share(part, f.total)
	return ceil(f.all, share.num, share.den)
}

func (f *formula) usedBy(user string) events.Resources {
	return used(filter(f.a.charged(f.leaf, f.partition), func(x *allocation) bool { return x.user() == user }))
}

func (f *formula) sumOver(users []string) (shares, weights amount) {
	for _, user := range distinct(users) {
		shares, weights = shares+f.share(f.usedBy(user)), weights+f.leaf.weight(user)
	}
	return shares, weights
}

// consumed is what all users have.
func (f *formula) consumed() amount {
	var users []string
	for _, x := range f.a.charged(f.leaf, f.partition) {
		users = append(users, x.user())
	}
	shares, _ := f.sumOver(users)
	return roundUp(shares, f.step)
}

// evenShare splits what the active users have. In a strict leaf, only the one who asks is active.
func (f *formula) evenShare() amount {
	active := []string{f.r.user()}
	for _, other := range filter(f.a.waitingFor(f.partition, f.partition != f.r.Partition), f.leaf.holds) {
		if f.leaf.ordering() != events.OrderingStrict && !slices.Contains(active, other.user()) && f.a.contends(other) {
			active = append(active, other.user())
		}
	}
	shares, weights := f.sumOver(active)
	return ceil(shares+f.step, million, weights)
}

func (f *formula) limit(consumed, evenShare amount) amount {
	percent, factor := f.leaf.userLimitKeys()
	guarantee := f.share(allowance(f.a.guaranteeOf, f.leaf, f.partition, f.total))
	least := max(guarantee, f.step)
	if consumed >= least {
		least = consumed + f.step
	}
	if percent != nil {
		least = ceil(least, millionths(*percent), hundredPercent)
	}
	most := roundDown(f.share(allowance(f.a.maxOf, f.leaf, f.partition, f.total)), f.step)
	if f.partition != f.r.Partition {
		most = f.all
	} else if factor != nil && guarantee > 0 {
		most = floor(max(guarantee, f.step), millionths(*factor), million)
	}
	base := roundUp(min(max(evenShare, least), most), f.step)
	return roundDown(floor(base, f.leaf.weight(f.r.user()), million), f.step)
}

func (a *Allocator) userLimit(r *request, partition string) []events.Limit {
	if percent, factor := a.queue(r.Queue).userLimitKeys(); percent == nil && factor == nil {
		return nil
	}
	f := a.newFormula(r, partition, a.total(partition))
	has := f.usedBy(r.user())
	if len(has) == 0 {
		return nil
	}
	limit := f.limit(f.consumed(), f.evenShare())
	if f.share(has) <= limit {
		return nil
	}
	name, _ := a.dominant(has, f.total)
	return []events.Limit{{
		Code: events.LimitUser, Queue: r.Queue, Partition: partition, Key: name,
		Used: has[name].Number(name), Need: (r.Resources[name] * amount(r.unit())).Number(name),
		Limit: floor(f.total[name], limit, f.all).Number(name),
	}}
}

// userLimitLasts reports whether a user would be past the limit even alone in a vast cluster.
func (a *Allocator) userLimitLasts(r *request, partition string) bool {
	vast := a.total(partition)
	times := (1 << 60) / slices.Max(slices.AppendSeq([]amount{1}, maps.Values(vast)))
	for name := range vast {
		vast[name] *= times
	}
	f := a.newFormula(r, partition, vast)
	return f.share(f.usedBy(r.user())) > f.limit(0, endless)
}
