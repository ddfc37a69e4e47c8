package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/index/fit"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostLimits keeps an explanation within one message, however deep the queues are and however long their names.
const mostLimits = 32

// outline returns the part of an explanation that needs no checks: what waits, and where.
func (a *Allocator) outline(r *state.Request) events.Explanation {
	shape := a.s.Shape(r.Shape)
	e := events.Explanation{
		Request: r.ID, Queue: a.s.Leaf(r).Path, Partition: a.s.PartitionOf(r).Name, Pending: r.Waiting(),
		Resources: shape.Resources, Constraints: shape.Constraints, Gang: r.Gang,
	}
	if e.Constraints == nil {
		e.Constraints = []events.Constraint{}
	}
	return e
}

// explain says why a request waits. It runs every check on every node.
func (a *Allocator) explain(r *state.Request) events.Explanation {
	a.fit.ParkNeverFitting(r)
	e, probe := a.outline(r), a.fit.Probe(r)
	e.Verdict, e.Findings = a.verdict(r), probe.Survey()
	for _, account := range a.s.AccountsOf(r) {
		partition := a.s.Account(account).Partition
		if account == r.Account || probe.HasCapableNode(partition) {
			e.Limits = appendNew(e.Limits, a.fit.Limits(r, account))
		}
		e.MoreNodesHelp = e.MoreNodesHelp || a.fit.Cluster.MoreNodesHelp(r, account)
	}
	// Readers take the first limit as the cause, so one that will soon pass by itself goes last.
	if at := slices.IndexFunc(e.Limits, func(limit events.Limit) bool { return rules.IsTimed(limit.Code) }); at >= 0 {
		e.Limits = slices.Concat(e.Limits[:at], e.Limits[at+1:], e.Limits[at:at+1])
	}
	if e.Verdict == events.VerdictNeverFits {
		a.noteDown(e.Findings, r)
	}
	if r.GangSize() > 1 {
		e.Limits = a.appendGangLimit(e.Limits, probe, e.Verdict)
	}
	return e
}

// noteDown names the nodes that are down, and that a request which never fits would fit with.
func (a *Allocator) noteDown(found *events.Findings, r *state.Request) {
	awaited := a.fit.Awaited(r)
	found.Down, found.DownCount = awaited.Latest, awaited.Count
}

func appendNew(limits, more []events.Limit) []events.Limit {
	for _, limit := range more {
		if len(limits) < mostLimits && !slices.Contains(limits, limit) {
			limits = append(limits, limit)
		}
	}
	return limits
}

// appendGangLimit says how many members fit on the gang's best partition, if that is too few.
func (a *Allocator) appendGangLimit(limits []events.Limit, probe *fit.Probe, verdict events.Verdict) []events.Limit {
	most, r := 0, probe.Request
	for _, account := range a.s.AccountsOf(r) {
		switch partition := a.s.Account(account).Partition; {
		case !probe.HasCapableNode(partition):
		case verdict == events.VerdictNeverFits:
			most = max(most, probe.SeatsIfEmpty(partition))
		default:
			most = max(most, probe.CountSeated(partition))
		}
	}
	if most == r.GangSize() {
		return limits
	}
	return append(limits, events.Limit{Code: events.LimitGang, Queue: a.s.Leaf(r).Path, Need: events.Whole(r.GangSize()), Limit: events.Whole(most)})
}
