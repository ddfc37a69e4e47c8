package naive

import "github.com/allot/allot/events"

func (r *request) units(allocations int) int { return allocations * max(1, len(r.Payload)/700) }

func (r *request) isBulk() bool { return r.Count > 1 && r.units(r.Count) >= 50 }

// debt is what a request's user will still owe at the next second, in milliseconds.
func (a *Allocator) debt(r *request) events.Time {
	return max(a.pacedTo[r.user()], a.now) - (a.now/1000+1)*1000
}

func (a *Allocator) grantRate(r *request) []events.Limit {
	if !r.isBulk() || len(a.claimsOf(r)) > 0 || a.debt(r) <= 20_000 || a.debt(r) <= 40_000 && r.units(r.Count) <= 1000 {
		return nil
	}
	return []events.Limit{{Code: events.LimitGrantRate, Queue: r.Queue, Need: events.Whole(r.units(r.unit())), Limit: events.Whole(5000)}}
}

func isGrantRate(limit events.Limit) bool { return limit.Code == events.LimitGrantRate }

func lotsOfReleases(releases int) int { return (releases + 50) / 100 }

func (a *Allocator) isTooFast(r *request, releases int) bool {
	return releases >= 50 && a.debt(r)+events.Time(20*lotsOfReleases(releases)) > 42_000
}

// charge adds lots of 100 units to the debt of a request's user, up to a time. It returns the new pace, or 0.
func (a *Allocator) charge(r *request, lots int, latest events.Time) events.Time {
	before := max(a.pacedTo[r.user()], a.now)
	after := min(before+events.Time(20*lots), latest)
	if after <= before {
		return 0
	}
	a.pacedTo[r.user()] = after
	return after
}
