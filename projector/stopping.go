package projector

import (
	"context"
	"maps"
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
)

// mostBeneficiaries is how many of the requests that work is stopped for an answer names.
const mostBeneficiaries = 8

// nameBeneficiaries adds who a request's work is being preempted for. Only its history has that, so without one the answer goes without.
func (p *Projector) nameBeneficiaries(ctx context.Context, reply *events.WhyReply) {
	i := slices.IndexFunc(reply.Stopping, func(stop events.StopView) bool { return stop.Reason == events.StopPreemption })
	if i < 0 || p.ledger == nil {
		return
	}
	ctx, cancel := withPatience(ctx)
	defer cancel()
	stoppedFor := map[events.AllocationID]events.RequestID{}
	_, err := p.ledger.Story(ctx, reply.Moment, ledger.StoryPart{Request: reply.Request}, func(d events.Decision) bool {
		switch fact := d.Fact.(type) {
		case *events.Preempting:
			if fact.For != "" {
				stoppedFor[fact.Allocation] = fact.For
			}
		case *events.Released:
			delete(stoppedFor, fact.Allocation)
		}
		return ctx.Err() == nil
	})
	if err == nil && ctx.Err() == nil {
		all := slices.Compact(slices.Sorted(maps.Values(stoppedFor)))
		reply.Stopping[i].For, reply.Stopping[i].ForCount = all[:min(len(all), mostBeneficiaries)], len(all)
	}
}
