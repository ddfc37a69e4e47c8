package processor

import (
	"time"

	"github.com/allot/allot/events"
)

// A delay of up to a quarter of node_timeout, within these bounds, is not an outage.
const (
	minTolerance = 250 * time.Millisecond
	maxTolerance = 5 * time.Second
)

// outageTracker measures how long the processor has been able to hear nodes without a break. A node is
// lost for its silence only if there was no outage during it.
type outageTracker struct {
	since, lastProbe time.Time
	lastLog          events.Time
	absent           int
}

func tolerance(timeout time.Duration) time.Duration {
	return min(max(timeout/4, minTolerance), maxTolerance)
}

// restart moves the start of the outage-free period forward to from.
func (o *outageTracker) restart(from time.Time) {
	if from.After(o.since) {
		o.since = from
	}
}

// countAbsent records how many of the log's replicas are silent. When one falls silent, its nodes get an extra timeout to reconnect.
func (o *outageTracker) countAbsent(now time.Time, absent int, timeout time.Duration) {
	if absent > o.absent {
		o.restart(now.Add(timeout))
	}
	o.absent = absent
}

// observe records, by the process's clock and the log's, that the log was reachable and the processor
// had caught up. It reports whether there has been no outage for a whole timeout.
//
// A long gap between calls means a backlog or a paused process. Drift means a suspended machine, or a clock that was set.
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
