package api

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot/allot/events"
)

// workCounters count why work waits, and how it ends.
type workCounters struct {
	vetoes, failures, retries, outcomes *prometheus.CounterVec
}

// failure is the way in which an allocation failed.
type failure string

const (
	failedExit    failure = "exit_code"
	failedToStart failure = "failed_to_start"
	failedMaxRun  failure = "max_run"
	failedLost    failure = "lost"
)

func newWorkCounters() workCounters {
	failures := []failure{failedExit, failedToStart, failedMaxRun, failedLost}
	return workCounters{
		vetoes: counter("allot_veto_reasons_total", "Vetoes that name a limit, or a check that an eligible node fails.", "reason",
			events.Check(events.LimitMaxRunning), events.CheckMaintenance, events.CheckUnhealthy, events.CheckSetAside,
			events.CheckWindow, events.CheckBooked, events.CheckFailedHere),
		failures: counter("allot_failures_total", "Allocations that have failed or been lost.", "cause", failures...),
		retries:  counter("allot_retries_total", "Allocations that have failed or been lost, and are to run again.", "cause", failures...),
		outcomes: counter("allot_finished_requests_total", "Requests that have finished.", "outcome",
			events.OutcomeCompleted, events.OutcomeFailed, events.OutcomeSkipped, events.OutcomeCancelled,
			events.OutcomeTimedOut, events.OutcomeLost, events.OutcomePreempted),
	}
}

func (c workCounters) count(fact events.Fact) {
	switch f := fact.(type) {
	case *events.Vetoed:
		for _, reason := range reasonsOf(f.Findings) {
			c.vetoes.WithLabelValues(reason).Inc()
		}
	case *events.Released:
		if cause := failureOf(f); cause != "" {
			c.failures.WithLabelValues(string(cause)).Inc()
			if f.Requeued {
				c.retries.WithLabelValues(string(cause)).Inc()
			}
		}
	case *events.Finished:
		c.outcomes.WithLabelValues(string(f.Outcome)).Inc()
	}
}

// reasonsOf returns the codes of a veto's limits, and of the checks that its eligible nodes fail, once each.
func reasonsOf(found *events.Findings) (codes []string) {
	if found == nil {
		return nil
	}
	for _, limit := range found.Limits {
		codes = append(codes, string(limit.Code))
	}
	for _, check := range found.Reasons {
		if check.Eligible > 0 {
			codes = append(codes, string(check.Code))
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

// failureOf is empty for an allocation that succeeded, or that was stopped through no fault of its own or of its node.
func failureOf(r *events.Released) failure {
	switch {
	case r.FailedToStart:
		return failedToStart
	case r.Overran:
		return failedMaxRun
	case r.Reason == events.ReleaseLost:
		return failedLost
	case r.Reason == events.ReleaseCompleted && r.ExitCode != 0:
		return failedExit
	}
	return ""
}
