package projector

import "github.com/allot/allot/events"

// checkTimes refuses a from or a to that has the digits of a date or of Unix seconds, unless the log's own clock is as early as that would be.
func (p *Projector) checkTimes(q events.Query) error {
	const least, most, year1973 = 10_000_000, 10_000_000_000, 100_000_000_000
	var period []events.Time
	switch q := q.(type) {
	case *events.UsageQuery:
		period = []events.Time{q.From, q.To}
	case *events.AllocationsQuery:
		period = []events.Time{q.From, q.To}
	case *events.RequestsQuery:
		period = []events.Time{q.From}
	}
	for _, t := range period {
		if least <= t && t < most && p.Moment().Time >= year1973 {
			return refuse(events.CodeInvalid, "the time %d is in 1970; give Unix milliseconds, or a time such as 2026-03-01T00:00:00Z", t)
		}
	}
	return nil
}
