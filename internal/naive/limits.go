package naive

import (
	"slices"

	"github.com/allot/allot/events"
)

// limits returns all that stops a request on a partition, whatever room there is.
func (a *Allocator) limits(r *request, partition string) []events.Limit {
	return slices.Concat(a.maxes(r, partition), a.userLimit(r, partition), a.appLimits(r), a.strictOrder(r))
}

// maxes leaves out a queue that merely has its parent's.
func (a *Allocator) maxes(r *request, partition string) (limits []events.Limit) {
	for _, q := range a.queue(r.Queue).lineage() {
		own := q.maxOn(partition)
		setsMax, charged := own.Each != nil || own.All != everything.All, a.charged(q, partition)
		for _, name := range r.Resources.Names() {
			used, need, limit := usedOf(charged, name), r.Resources[name], a.limitOf(q, partition, name)
			if used+need > limit && (setsMax || limit != a.limitOf(q.parent, partition, name)) {
				limits = append(limits, events.Limit{
					Code: events.LimitQueueMax, Queue: q.path, Partition: partition, Key: name,
					Used: used.Number(name), Need: need.Number(name), Limit: limit.Number(name),
				})
			}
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
	for _, ahead := range a.inLeafOrder(leaf, filter(a.waitingFor(r.Partition, false), leaf.holds)) {
		if fifo(ahead, r) < 0 && a.contends(ahead) {
			return []events.Limit{{Code: events.LimitStrictOrder, Queue: leaf.path, Behind: ahead.Request}}
		}
	}
	return nil
}

// limitLasts reports whether a limit would stop a request on a partition however large the cluster grew.
func (a *Allocator) limitLasts(r *request, partition string) bool {
	for _, q := range a.queue(r.Queue).lineage() {
		for name, need := range r.Resources {
			most := a.maxOf(q, partition, name, endless)
			if usedOf(a.charged(q, partition), name)+need > most && (most == 0 || a.blocks(name)) {
				return true
			}
		}
	}
	for _, limit := range a.strictOrder(r) {
		if ahead, _ := a.find(limit.Behind); a.limitLasts(ahead, partition) {
			return true
		}
	}
	return len(a.appLimits(r)) > 0 || len(a.userLimit(r, partition)) > 0 && a.userLimitLasts(r, partition)
}
