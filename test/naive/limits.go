package naive

import (
	"slices"

	"github.com/allot/allot/events"
)

// limits returns all that stops a request on a partition, whatever room there is.
func (a *Allocator) limits(r *request, partition string) []events.Limit {
	return append(a.maxes(r, partition, r.unit()), a.otherLimits(r, partition)...)
}

// otherLimits returns those that are not maxes. None stops a request for which room is held.
func (a *Allocator) otherLimits(r *request, partition string) []events.Limit {
	if r.isHeld() {
		return nil
	}
	return slices.Concat(a.grantRate(r), a.userLimit(r, partition), a.appLimits(r), a.strictOrder(r))
}

// maxes returns those with no headroom for so many allocations. It leaves out a queue that merely has its parent's.
func (a *Allocator) maxes(r *request, partition string, members int) (limits []events.Limit) {
	for _, q := range a.queue(r.Queue).lineage() {
		own := q.maxOn(partition)
		setsMax, charged := own.Each != nil || own.All != everything.All, a.charged(q, partition)
		reserved := a.reservedIn(q, partition, func(reserver *request) bool { return a.keepsHeadroom(reserver, r) })
		for _, name := range r.Resources.Names() {
			used, need, limit := usedOf(charged, name)+reserved[name], r.Resources[name]*amount(members), a.limitOf(q, partition, name)
			if used+need > limit && (setsMax || limit != a.limitOf(q.parent, partition, name)) {
				limits = append(limits, events.Limit{
					Code: events.LimitQueueMax, Queue: q.path, Partition: partition, Key: name,
					Used: used.Number(name), Need: need.Number(name), Limit: limit.Number(name),
				})
				if reserved[name] > 0 {
					limits[len(limits)-1].Reserved = new(reserved[name].Number(name))
				}
			}
		}
	}
	return limits
}

// countsAgainst reports whether a request's work uses up any of some maxes, on their partition.
func (a *Allocator) countsAgainst(r *request, maxes ...events.Limit) bool {
	return slices.ContainsFunc(maxes, func(limit events.Limit) bool { return r.Resources[limit.Key] > 0 && a.queue(limit.Queue).holds(r) })
}

// liftedBy reports whether a max would have the headroom that is needed, if some work had gone.
func (a *Allocator) liftedBy(limit events.Limit, gone func(*allocation) bool) bool {
	freed := usedOf(filter(a.charged(a.queue(limit.Queue), limit.Partition), gone), limit.Key)
	return limit.Used.Quantity(limit.Key)-freed+limit.Need.Quantity(limit.Key) <= limit.Limit.Quantity(limit.Key)
}

func (a *Allocator) appLimits(r *request) (limits []events.Limit) {
	for _, q := range a.queue(r.Queue).lineage() {
		if q.MaxRunningApps == nil {
			continue
		}
		running := map[app]bool{}
		for _, x := range a.allocations(q.holds) {
			running[x.app()] = true
		}
		for _, held := range filter(a.requests, (*request).isHeld) {
			if q.holds(held) {
				running[held.app()] = true
			}
		}
		if !running[r.app()] && len(running) >= *q.MaxRunningApps {
			limits = append(limits, events.Limit{
				Code: events.LimitApps, Queue: q.path,
				Used: events.Whole(len(running)), Need: events.Whole(1), Limit: events.Whole(*q.MaxRunningApps),
			})
		}
	}
	return limits
}

// contends reports whether a request is in the running for room.
func (a *Allocator) contends(r *request) bool { return len(a.appLimits(r)) == 0 && a.everFits(r) }

func (a *Allocator) strictOrder(r *request) []events.Limit {
	leaf := a.queue(r.Queue)
	if leaf.ordering() != events.OrderingStrict {
		return nil
	}
	for _, ahead := range a.line(r.Queue, r.Partition) {
		if a.isAhead(ahead, r) && a.contends(ahead) {
			return []events.Limit{{Code: events.LimitStrictOrder, Queue: leaf.path, Behind: ahead.Request}}
		}
	}
	return nil
}

// limitLasts reports whether a limit would stop a request on a partition however large the cluster grew.
func (a *Allocator) limitLasts(r *request, partition string) bool {
	for _, q := range a.queue(r.Queue).lineage() {
		reserved := a.reservedIn(q, partition, func(reserver *request) bool { return a.keepsHeadroom(reserver, r) })
		for name, need := range r.Resources {
			most := a.maxOf(q, partition, name, endless)
			if usedOf(a.charged(q, partition), name)+reserved[name]+need*amount(r.unit()) > most && (a.blocks(name) || a.maxOf(q, partition, events.Memory, endless) == 0) {
				return true
			}
		}
	}
	return slices.ContainsFunc(a.otherLimits(r, partition), func(limit events.Limit) bool {
		if limit.Code == events.LimitStrictOrder {
			ahead, _ := a.find(limit.Behind)
			return a.limitLasts(ahead, partition)
		}
		return limit.Code == events.LimitApps || limit.Code == events.LimitUser && a.userLimitLasts(r, partition)
	})
}
