package fit

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// readiness is when some reserved nodes will have room for their holder.
type readiness struct {
	// at is 0 for now, and if it is not known.
	at    events.Time
	known bool
	// unestimated is true if work that gave no estimate is why it is not known.
	unestimated bool
}

func (r readiness) and(other readiness) readiness {
	if r.known && other.known {
		return readiness{at: max(r.at, other.at), known: true}
	}
	return readiness{unestimated: r.unestimated || other.unestimated}
}

// forecast is the readiness of all of a holder's nodes. A gang has thousands, so only those that change are looked at again.
type forecast struct {
	readiness
	// number changes whenever a node that has not changed might treat work differently.
	number   uint64
	bookings uint64
	// It was right at asOf, and stays so until some work on the nodes is expected to end.
	asOf, until events.Time
	changed     []state.NodeID
}

func (f *forecast) start(now events.Time) events.Time { return max(now, f.at) }

// window is the time by which work must end to run on the strength of its estimate, or 0.
func (f *forecast) window(now events.Time) events.Time {
	switch {
	case f.known:
		return f.start(now)
	case f.unestimated:
		return now + briefMillis
	}
	return 0
}

// keptForecast returns a holder's forecast as it was left, under the first of its nodes.
func (j *Judge) keptForecast(holder *state.Request) *forecast {
	return j.forecasts.At(holder.Reservation.Spots[0].Node)
}

// outdateForecast notes a change on a reserved node.
func (j *Judge) outdateForecast(n *state.Node) {
	holder := j.s.Request(n.Holder)
	if f := j.keptForecast(holder); len(f.changed) < len(holder.Reservation.Spots) {
		f.changed = append(f.changed, n.ID)
	} else {
		f.number = 0
	}
}

func (j *Judge) forecastFor(id state.RequestID) *forecast {
	holder := j.s.Request(id)
	f, differs := j.keptForecast(holder), false
	if f.number == 0 || f.bookings != j.bookings || f.asOf != j.s.Now && f.until <= j.s.Now {
		j.forecastsMade++
		*f = forecast{number: j.forecastsMade, bookings: j.bookings, until: never, changed: f.changed[:0]}
		for _, spot := range holder.Reservation.Spots {
			f.changed = append(f.changed, spot.Node)
		}
		differs = true
	}
	for _, node := range f.changed {
		n, was := j.s.Node(node), j.readiness.At(node)
		is := j.readinessOf(j.s.Shape(holder.Shape), n)
		differs, *was, f.until = differs || is != *was, is, min(f.until, j.nextEnding(n))
	}
	if f.changed, f.asOf = f.changed[:0], j.s.Now; differs {
		j.sumUp(f, holder.Reservation.Spots)
	}
	return f
}

func (j *Judge) sumUp(f *forecast, spots []state.Spot) {
	all := readiness{known: true}
	for _, spot := range spots {
		all = all.and(*j.readiness.At(spot.Node))
	}
	if all != f.readiness {
		j.forecastsMade++
		f.readiness, f.number = all, j.forecastsMade
	}
}

func (j *Judge) readinessOf(shape *state.Shape, n *state.Node) readiness {
	j.s.Effort += state.CheckEffort
	if times := j.seatTimes(nil, shape, n, n.Members); len(times) < n.Members {
		k := sketchOf(n)
		j.removeEndings(&k, n, func(*state.Ending) bool { return true })
		return readiness{unestimated: j.seats(shape, n, &k) < n.Members}
	} else if at := times[n.Members-1]; at > j.s.Now {
		return readiness{at: at, known: true}
	}
	return readiness{known: true}
}

// nextEnding returns when some work on a node is next expected to end, or never.
func (j *Judge) nextEnding(n *state.Node) events.Time {
	for _, end := range j.s.Endings(n) {
		if end >= j.s.Now {
			return end
		}
	}
	return never
}
