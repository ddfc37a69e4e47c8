package processor

import (
	"time"

	"github.com/allot/allot/events"
)

// A hitch of up to a quarter of node_timeout, within these bounds, is not an outage.
const (
	minTolerance = 250 * time.Millisecond
	maxTolerance = 5 * time.Second
)

// outageTracker knows for how long a processor has been in a position to hear the
// nodes. A node's silence counts only if it was so throughout. The zero witness has seen nothing.
type outageTracker struct {
	since, lastProbe time.Time
	lastLog          events.Time
	absent           int
}

func tolerance(timeout time.Duration) time.Duration {
	return min(max(timeout/4, minTolerance), maxTolerance)
}

// restart has the count start no earlier than a moment.
func (o *outageTracker) restart(from time.Time) {
	if from.After(o.since) {
		o.since = from
	}
}

// countAbsent notes how many of the log's replicas are silent. The nodes that were
// connected to one are given a timeout to find another NATS server, before the count starts.
func (o *outageTracker) countAbsent(now time.Time, absent int, timeout time.Duration) {
	if absent > o.absent {
		o.restart(now.Add(timeout))
	}
	o.absent = absent
}

// observe notes a moment at which the log was reachable and the processor had
// caught up with it, by both clocks. It reports whether that has held for a whole timeout.
//
// A long gap between observations is a backlog or a pause of the process. A
// drift between the clocks is a suspended machine, or a clock that was set.
func (o *outageTracker) observe(now time.Time, logNow events.Time, timeout time.Duration) (steady bool) {
	allowed := tolerance(timeout)
	gap := now.Sub(o.lastProbe)
	drift := time.Duration(logNow-o.lastLog)*time.Millisecond - gap
	if o.lastProbe.IsZero() || gap > probePeriod+allowed || drift.Abs() > allowed {
		o.restart(now)
	}
	o.lastProbe, o.lastLog = now, logNow
	return now.Sub(o.since) >= timeout
}
