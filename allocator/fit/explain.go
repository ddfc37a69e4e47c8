package fit

import (
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Outline returns the part of an explanation that costs nothing: what waits, and where.
func (j *Judge) Outline(r *state.Request) events.Explanation {
	shape := j.s.Shape(r.Shape)
	e := events.Explanation{
		Request: r.ID, Queue: j.s.Leaf(r).Path, Partition: j.s.PartitionOf(r).Name, Pending: r.Pending(),
		Resources: shape.Resources, Constraints: shape.Constraints, Gang: r.Gang,
	}
	if e.Constraints == nil {
		e.Constraints = []events.Constraint{}
	}
	return e
}

// Explain says why a request waits. It runs every check on every node.
func (j *Judge) Explain(r *state.Request) events.Explanation {
	j.SetAsideNeverFitting(r)
	survey := j.survey(r)
	e := j.Outline(r)
	e.Verdict, e.Findings = events.VerdictNeverFits, survey.findings()
	for account := range j.accounts(r) {
		partition := j.s.Account(account).Partition
		if account == r.Account || j.hasHolder(r, partition) {
			e.Limits = appendNew(e.Limits, j.Limits(r, account))
		}
		e.MoreNodesHelp = e.MoreNodesHelp || !j.limitLasts(r, account)
		if verdict := j.verdictOn(r, account, slices.Contains(survey.willing, partition)); hope(verdict) > hope(e.Verdict) {
			e.Verdict = verdict
		}
	}
	if at := slices.IndexFunc(e.Limits, IsGrantRate); at >= 0 { // the first limit is given as the cause, and this one soon passes
		e.Limits = slices.Concat(e.Limits[:at], e.Limits[at+1:], e.Limits[at:at+1])
	}
	if r.IsHeld() {
		e.Verdict = events.VerdictPreempting
	}
	if r.Unit() > 1 {
		e.Limits = j.appendGang(e.Limits, r, e.Verdict)
	}
	return e
}

// appendGang says how many members fit on the gang's best partition, if that is too few.
func (j *Judge) appendGang(limits []events.Limit, r *state.Request, verdict events.Verdict) []events.Limit {
	most, p := 0, j.Probe(r)
	for account := range j.accounts(r) {
		switch partition := j.s.Account(account).Partition; {
		case !j.hasHolder(r, partition):
		case verdict == events.VerdictNeverFits:
			most = max(most, j.seatsIfEmpty(r, partition))
		default:
			most = max(most, p.countSeated(partition))
		}
	}
	if most == r.Unit() {
		return limits
	}
	return append(limits, events.Limit{Code: events.LimitGang, Queue: j.s.Leaf(r).Path, Need: events.Whole(r.Unit()), Limit: events.Whole(most)})
}

// verdictOn gives the verdict on one of the partitions that a request could run on.
func (j *Judge) verdictOn(r *state.Request, account state.AccountID, hasWillingNode bool) events.Verdict {
	switch {
	case !j.EverFitsOn(r, account):
		return events.VerdictNeverFits
	case slices.ContainsFunc(j.Limits(r, account), func(limit events.Limit) bool { return !IsGrantRate(limit) }):
		return events.VerdictLimit
	case !hasWillingNode:
		return events.VerdictNoRoom
	case r.Unit() == 1:
		return events.VerdictDelayed
	}
	p := j.Probe(r)
	if p.StopWaiting(); p.countSeated(j.s.Account(account).Partition) < r.Unit() {
		return events.VerdictNoRoom
	}
	return events.VerdictDelayed
}

// hope orders verdicts by how near the request is to starting. A request has that of its best partition.
func hope(verdict events.Verdict) int {
	return slices.Index([]events.Verdict{
		events.VerdictNeverFits, events.VerdictLimit, events.VerdictNoRoom, events.VerdictDelayed,
	}, verdict)
}

// mostLimits keeps an explanation within one message, however deep the queues and long their names.
const mostLimits = 32

func appendNew(limits, more []events.Limit) []events.Limit {
	for _, limit := range more {
		if len(limits) < mostLimits && !slices.Contains(limits, limit) {
			limits = append(limits, limit)
		}
	}
	return limits
}
