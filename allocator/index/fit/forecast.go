package fit

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// readiness is when some reserved nodes will have room for their reserver.
type readiness struct {
	// at is 0 if they have room now, or if the time is not known.
	at    events.Time
	known bool
	// unestimated is true if the time is not known because some work gave no estimate.
	unestimated bool
}

func (r readiness) and(other readiness) readiness {
	if r.known && other.known {
		return readiness{at: max(r.at, other.at), known: true}
	}
	return readiness{unestimated: r.unestimated || other.unestimated}
}

// forecast is the readiness of all of a reserver's nodes. A gang may have thousands, so only those
// that change are looked at again.
type forecast struct {
	readiness
	// number changes whenever a node that has not changed might treat work differently.
	number          uint64
	forecastChanges uint64
	// The forecast was right at asOf. It stays right until the next work on its nodes is expected to end.
	asOf, until events.Time
	changed     []state.NodeID
}

func (f *forecast) start(now events.Time) events.Time { return max(now, f.at) }

// window is the time by which other work must be expected to end if it is to backfill, or 0.
func (f *forecast) window(now events.Time) events.Time {
	switch {
	case f.known:
		return f.start(now)
	case f.unestimated:
		return now + briefMillis
	}
	return 0
}

// keptForecast returns a reserver's forecast, which may be out of date. It is stored under the first reserved node.
func (x *Index) keptForecast(reserver *state.Request) *forecast {
	return x.forecasts.At(reserver.Reservation.Spots[0].Node)
}

// outdateForecast notes a change on a reserved node.
func (x *Index) outdateForecast(n *state.Node) {
	reserver := x.s.Request(n.ReservedFor)
	if f := x.keptForecast(reserver); len(f.changed) < len(reserver.Reservation.Spots) {
		f.changed = append(f.changed, n.ID)
	} else {
		f.number = 0
	}
}

func (x *Index) forecastFor(id state.RequestID) *forecast {
	reserver := x.s.Request(id)
	f, differs := x.keptForecast(reserver), false
	if f.number == 0 || f.forecastChanges != x.forecastChanges || f.asOf != x.s.Now && f.until <= x.s.Now {
		x.forecastsMade++
		*f = forecast{number: x.forecastsMade, forecastChanges: x.forecastChanges, until: never, changed: f.changed[:0]}
		for _, spot := range reserver.Reservation.Spots {
			f.changed = append(f.changed, spot.Node)
		}
		differs = true
	}
	for _, node := range f.changed {
		n, was := x.s.Node(node), x.readiness.At(node)
		is := x.readinessOf(x.s.Shape(reserver.Shape), n)
		differs, *was, f.until = differs || is != *was, is, min(f.until, x.nextEnding(n))
	}
	f.changed, f.asOf = f.changed[:0], x.s.Now
	if differs {
		x.sumUp(f, reserver.Reservation.Spots)
	}
	return f
}

func (x *Index) sumUp(f *forecast, spots []state.Spot) {
	all := readiness{known: true}
	for _, spot := range spots {
		all = all.and(*x.readiness.At(spot.Node))
	}
	if all != f.readiness {
		x.forecastsMade++
		f.readiness, f.number = all, x.forecastsMade
	}
}

func (x *Index) readinessOf(shape *state.Shape, n *state.Node) readiness {
	x.s.Effort += state.CheckEffort
	if times := x.seatTimes(nil, shape, n, n.ReservedSeats); len(times) < n.ReservedSeats {
		usage := n.Usage
		x.removeEndings(&usage, n, func(*state.Ending) bool { return true })
		return readiness{unestimated: x.s.Seats(shape, n, &usage) < n.ReservedSeats}
	} else if at := times[n.ReservedSeats-1]; at > x.s.Now {
		return readiness{at: at, known: true}
	}
	return readiness{known: true}
}

// nextEnding returns when some work on a node is next expected to end, or never.
func (x *Index) nextEnding(n *state.Node) events.Time {
	for _, end := range x.s.Endings(n) {
		if end >= x.s.Now {
			return end
		}
	}
	return never
}
