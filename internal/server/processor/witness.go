package processor

import (
	"time"

	"github.com/allot/allot/events"
)

// A hitch of up to a quarter of node_timeout, within these bounds, is not an outage.
const (
	minHitch = 250 * time.Millisecond
	maxHitch = 5 * time.Second
)

// witness knows for how long a processor has been in a position to hear the
// nodes. A node's silence counts only if it was so throughout. The zero witness has seen nothing.
type witness struct {
	since, last time.Time
	lastLog     events.Time
	absent      int
}

func tolerance(timeout time.Duration) time.Duration { return min(max(timeout/4, minHitch), maxHitch) }

// restart has the count start no earlier than a moment.
func (w *witness) restart(from time.Time) {
	if from.After(w.since) {
		w.since = from
	}
}

// countAbsent notes how many of the log's replicas are silent. The nodes that were
// connected to one are given a timeout to find another NATS server, before the count starts.
func (w *witness) countAbsent(now time.Time, absent int, timeout time.Duration) {
	if absent > w.absent {
		w.restart(now.Add(timeout))
	}
	w.absent = absent
}

// observe notes a moment at which the log was reachable and the processor had
// caught up with it, by both clocks. It reports whether that has held for a whole timeout.
//
// A long gap between observations is a backlog or a pause of the process. A
// drift between the clocks is a suspended machine, or a clock that was set.
func (w *witness) observe(now time.Time, logNow events.Time, timeout time.Duration) (steady bool) {
	hitch := tolerance(timeout)
	gap := now.Sub(w.last)
	drift := time.Duration(logNow-w.lastLog)*time.Millisecond - gap
	if w.last.IsZero() || gap > probePeriod+hitch || drift.Abs() > hitch {
		w.restart(now)
	}
	w.last, w.lastLog = now, logNow
	return now.Sub(w.since) >= timeout
}
