package naive

import (
	"slices"

	"github.com/allot/allot/events"
)

// limits returns all that stops a request on a partition, whatever room there is.
func (a *Allocator) limits(r *request, partition string) []events.Limit {
	if lost := a.lostAccess(r, partition); lost != nil {
		return append(lost, a.otherLimits(r, partition)...)
	}
	isOwn := func(limit events.Limit) bool { return limit.Code == events.LimitMaxRunning }
	return sorted(append(a.maxes(r, partition), a.otherLimits(r, partition)...), func(x, y events.Limit) int { return trueFirst(isOwn(x), isOwn(y)) })
}

func (a *Allocator) lostAccess(r *request, partition string) []events.Limit {
	if a.queue(r.Queue).hasAccess(partition) || a.isShared(partition) {
		return nil
	}
	return []events.Limit{{Code: events.LimitNoAccess, Queue: r.Queue, Partition: partition}}
}

// otherLimits returns those that are not maxes. Only strict order can stop a request for which room is held.
func (a *Allocator) otherLimits(r *request, partition string) []events.Limit {
	if a.isHeld(r) {
		return a.strictOrder(r)
	}
	return slices.Concat(r.maxRunning(), a.grantRate(r), a.userLimit(r, partition), a.appLimits(r), a.strictOrder(r))
}

func (r *request) maxRunning() []events.Limit {
	if !r.isAtMaxRunning() {
		return nil
	}
	return []events.Limit{{
		Code: events.LimitMaxRunning, Queue: r.Queue, Used: events.Whole(len(r.running)), Need: events.Whole(1), Limit: events.Whole(r.MaxRunning),
	}}
}

// headroom is a queue's max of one resource, what counts against it, and what a request needs of it.
type headroom struct {
	*queue
	partition, name string
	limit, need     amount
	work            []*allocation
	claims          []*claim
}

// spare is what would be left after the need was met.
func (m headroom) spare() amount { return m.limit - usedOf(m.work, m.name) - m.need }

// contestedMaxes returns those that could not take so many allocations if every claim were in use.
// It leaves out a queue that merely has its parent's.
func (a *Allocator) contestedMaxes(r *request, partition string, allocations int) (maxes []headroom) {
	for _, q := range a.queue(r.Queue).lineage() {
		own := q.maxOn(partition)
		setsMax := own.Each != nil || own.All != everything.All
		for _, name := range r.Resources.Names() {
			if limit := a.limitOf(q, partition, name); limit < endless && (setsMax || limit != a.limitOf(q.parent, partition, name)) {
				maxes = append(maxes, headroom{q, partition, name, limit, r.Resources[name] * amount(allocations), a.charged(q, partition), a.claimsUnder(q, partition)})
			}
		}
	}
	return filter(maxes, func(m headroom) bool { return keptBy(m.claims)[m.name] > m.spare() })
}

// maxes returns those that stop a request.
func (a *Allocator) maxes(r *request, partition string) (limits []events.Limit) {
	for _, m := range a.contestedMaxes(r, partition, r.unit()) {
		kept, _ := a.keptFrom(a.newcomer(r), m)
		if kept <= m.spare() {
			continue
		}
		limits = append(limits, events.Limit{
			Code: events.LimitQueueMax, Queue: m.path, Partition: partition, Key: m.name,
			Used: (usedOf(m.work, m.name) + kept).Number(m.name), Need: m.need.Number(m.name), Limit: m.limit.Number(m.name),
		})
		if kept > 0 {
			limits[len(limits)-1].Reserved = new(kept.Number(m.name))
		}
	}
	return limits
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
		for _, held := range filter(a.requests, a.isHeld) {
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
func (a *Allocator) contends(r *request) bool {
	return !r.isAtMaxRunning() && len(a.appLimits(r)) == 0 && a.everFits(r)
}

func (a *Allocator) strictOrder(r *request) []events.Limit {
	leaf := a.queue(r.Queue)
	if leaf.ordering() != events.OrderingStrict {
		return nil
	}
	for _, ahead := range a.line(r.Queue, r.Partition) {
		if !a.isAhead(ahead, r) || !a.contends(ahead) {
			continue
		}
		if a.isHeld(r) && (!a.isHeld(ahead) || a.clearingOf(ahead).deadline > a.clearingOf(r).deadline) {
			return nil
		}
		return []events.Limit{{Code: events.LimitStrictOrder, Queue: leaf.path, Behind: ahead.Request}}
	}
	return nil
}

// limitLasts reports whether a limit would stop a request on a partition however large the cluster grew.
func (a *Allocator) limitLasts(r *request, partition string) bool {
	for _, q := range a.queue(r.Queue).lineage() {
		for name, need := range r.Resources {
			m := headroom{q, partition, name, a.maxOf(q, partition, name, endless), need * amount(r.unit()), a.charged(q, partition), a.claimsUnder(q, partition)}
			if m.limit == endless || !a.blocks(name) && a.maxOf(q, partition, events.Memory, endless) > 0 {
				continue
			}
			if kept, _ := a.keptFrom(a.newcomer(r), m); kept > m.spare() {
				return true
			}
		}
	}
	return slices.ContainsFunc(a.otherLimits(r, partition), func(limit events.Limit) bool {
		if limit.Code == events.LimitStrictOrder {
			ahead, _ := a.find(limit.Behind)
			return !a.moreNodesHelp(ahead, partition)
		}
		return limit.Code == events.LimitMaxRunning || limit.Code == events.LimitApps || limit.Code == events.LimitUser && a.userLimitLasts(r, partition)
	})
}
