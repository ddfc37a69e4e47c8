package naive

import "github.com/allot/allot/events"

func (r *request) units(allocations int) int { return allocations * max(1, len(r.Payload)/700) }

func (r *request) isBulk() bool { return r.Count > 1 && r.units(r.Count) > 100 }

func (a *Allocator) grantRate(r *request) []events.Limit {
	if !r.isBulk() || a.pacedTo[r.user()] <= a.now/1000*1000+21_000 {
		return nil
	}
	return []events.Limit{{Code: events.LimitGrantRate, Queue: r.Queue, Need: events.Whole(r.units(r.unit())), Limit: events.Whole(5000)}}
}

// charge takes lots of 100 units from the allowance of a bulk request's user, up to a time. It returns the new pace, or 0.
func (a *Allocator) charge(r *request, lots int, latest events.Time) events.Time {
	before := max(a.pacedTo[r.user()], a.now)
	after := min(before+events.Time(20*lots), latest)
	if !r.isBulk() || after <= before {
		return 0
	}
	a.pacedTo[r.user()] = after
	return after
}

func isGrantRate(limit events.Limit) bool { return limit.Code == events.LimitGrantRate }
