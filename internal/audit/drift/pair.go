package drift

import (
	"fmt"
	"time"

	"github.com/allot/allot/events"
)

// work is what an allocation's name stands for in one run. It is zero if the run has no such allocation.
type work struct {
	node string
	// index is nil under rules version 1.
	index           *int
	started, warned events.Time
	stopping        events.StopReason
	// requeued is true if it has ended, and is to run again.
	running, requeued bool
}

// pair is an allocation in both runs.
type pair [2]work

// difference says why a report on the allocation means something else in the other run, or returns "" if it does not.
// stopped is true if the report answers a warning to stop. A nil pair runs in neither.
func (p *pair) difference(stopped bool) string {
	if p == nil {
		return ""
	}
	was, is := p[own], p[other]
	switch delay := time.Duration(is.started-was.started) * time.Millisecond; {
	case is.node == "":
		return "it does not run then"
	case !was.running:
		return "it runs then, which it did not in the log"
	case delay > 0:
		return fmt.Sprintf("it starts %s later", events.Duration(delay))
	case delay < 0:
		return fmt.Sprintf("it starts %s earlier", events.Duration(-delay))
	case is.node != was.node:
		return fmt.Sprintf("it runs on %s, not on %s", is.node, was.node)
	case is.index != nil && was.index != nil && *is.index != *was.index:
		return fmt.Sprintf("it is index %d, not index %d", *is.index, *was.index)
	case is.requeued:
		return "it was stopped earlier, to run again"
	case stopped && is.running && (is.stopping != was.stopping || is.warned != was.warned):
		return "it is not told to stop as it was in the log"
	}
	return ""
}
