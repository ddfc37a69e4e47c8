package text

import (
	"cmp"
	"strings"

	"github.com/allot/allot/events"
)

// activity says what a request that runs, and does not wait, is doing.
func (e explanation) activity() string {
	stopping := 0
	for _, stop := range e.Stopping {
		stopping += stop.Allocations
	}
	if stopping == 0 {
		return "is not waiting"
	}
	return "is being stopped" + Pick(stopping < e.Running, " in part", "")
}

func (e explanation) writeStopping(d *details, now events.Time) {
	for _, stop := range e.Stopping {
		deadline := Pick(stop.Deadline > now, "within "+until(now, stop.Deadline), "at any moment")
		d.field("stopping", Count(stop.Allocations, "allocation")+" "+deadline+", "+stopCause(stop.Reason, beneficiaries(stop)), e.afterStop(stop))
	}
}

func beneficiaries(stop events.StopView) string {
	names := Mapped(stop.For, func(id events.RequestID) string { return string(id) })
	if stop.ForCount > maxListed {
		return strings.Join(firstFew(names, stop.ForCount), ", ")
	}
	return cmp.Or(series(names, "and"), "other work")
}

// afterStop says whether stopped work runs again.
func (e explanation) afterStop(stop events.StopView) string {
	switch {
	case stop.Reason == events.StopCancel:
		return "the request finishes once its work has stopped"
	case stop.Reason == events.StopMaxRun && !stop.Requeues:
		return "what is stopped will not run again, and the request then counts as failed"
	case e.Gang && stop.Requeues:
		return "the whole gang will wait to run again, once its last member has gone"
	case e.Gang:
		return "the gang will not run again: it has requeue: false, or a member has failed"
	case stop.Requeues:
		return "what is stopped will wait to run again"
	}
	return "what is stopped will not run again: the request has requeue: false"
}
