package projector

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// dryRun applies the config to a clone of the allocator, and reports what changed.
func dryRun(trial *allocator.Allocator, q *events.DryRunQuery) events.Reply {
	before := trial.Queues()
	reply := &events.DryRunReply{Moment: momentOf(trial), Queues: []events.QueueChange{}, Starts: []events.Start{}}
	decisions := trial.Try(reply.Time, "dry-run", q.Config) // who sends it makes no difference
	for _, d := range decisions {
		switch fact := d.Fact.(type) {
		case *events.Rejected:
			reply.Rejected = &events.Refusal{Code: fact.Code, Message: fact.Message}
			return reply
		case *events.Duplicate:
			reply.Unchanged = true
		}
	}
	changes, starts := compareQueues(before, trial.Queues()), startsOf(decisions)
	reply.Queues, reply.Starts = fittingChanges(changes, q.Limit), starts[:rowsThatFit(starts, q.Limit, pageBytes/2)]
	reply.QueuesLeftOut, reply.StartsLeftOut = len(changes)-len(reply.Queues), len(starts)-len(reply.Starts)
	return reply
}

func compareQueues(before, after []events.QueueView) []events.QueueChange {
	type place struct{ queue, partition string }
	rows := map[place]events.QueueChange{}
	for _, q := range before {
		rows[place{q.Queue, q.Partition}] = events.QueueChange{Before: &events.QueueShare{Guarantee: q.Guarantee, Max: q.Max}, Used: q.Used}
	}
	for _, q := range after {
		row := rows[place{q.Queue, q.Partition}]
		row.After = &events.QueueShare{Guarantee: q.Guarantee, Max: q.Max}
		rows[place{q.Queue, q.Partition}] = row
	}
	changes := make([]events.QueueChange, 0, len(rows))
	for at, row := range rows {
		row.Queue, row.Partition = at.queue, at.partition
		row.Changed = row.Before == nil || row.After == nil ||
			!maps.Equal(row.Before.Guarantee, row.After.Guarantee) || !maps.Equal(row.Before.Max, row.After.Max)
		changes = append(changes, row)
	}
	return changes
}

// fittingChanges returns as many rows as fit in half a reply, sorted by place. Unchanged queues are left out first.
func fittingChanges(changes []events.QueueChange, limit int) []events.QueueChange {
	slices.SortFunc(changes, func(a, b events.QueueChange) int { return cmp.Or(trueFirst(a.Changed, b.Changed), byPlace(a, b)) })
	changes = changes[:rowsThatFit(changes, limit, pageBytes/2)]
	slices.SortFunc(changes, byPlace)
	return changes
}

// byPlace sorts the default partition first, and each queue directly before its descendants.
func byPlace(a, b events.QueueChange) int {
	return cmp.Or(
		trueFirst(a.Partition == events.DefaultPartition, b.Partition == events.DefaultPartition),
		cmp.Compare(a.Partition, b.Partition),
		slices.Compare(strings.Split(a.Queue, "."), strings.Split(b.Queue, ".")))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func startsOf(decisions []events.Decision) []events.Start {
	starts, rows := []events.Start{}, map[events.RequestID]int{}
	for _, d := range decisions {
		if grant, ok := d.Fact.(*events.Allocated); ok {
			if _, listed := rows[grant.Request]; !listed {
				rows[grant.Request], starts = len(starts), append(starts, events.Start{Request: grant.Request, Queue: grant.Queue})
			}
			starts[rows[grant.Request]].Allocations++
		}
	}
	return starts
}
