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
}

// observe notes a moment at which the log was reachable and the processor had
// caught up with it, by both clocks. It reports whether that has held for a whole timeout.
//
// A long gap between observations is a backlog or a pause of the process. A
// drift between the clocks is a suspended machine, or a clock that was set.
func (w *witness) observe(now time.Time, logNow events.Time, timeout time.Duration) (steady bool) {
	hitch := min(max(timeout/4, minHitch), maxHitch)
	gap := now.Sub(w.last)
	drift := time.Duration(logNow-w.lastLog)*time.Millisecond - gap
	if w.since.IsZero() || gap > probePeriod+hitch || drift.Abs() > hitch {
		w.since = now
	}
	w.last, w.lastLog = now, logNow
	return now.Sub(w.since) >= timeout
}
