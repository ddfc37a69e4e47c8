package web

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

const (
	queuesPerPage = 150
	// mostNamedQueues bounds each list of names in a partition's summary.
	mostNamedQueues = 5
)

type queuesReply struct {
	Partitions []partitionSummary `json:"partitions"`
	// Queues are in the order of their partitions and paths, since the scheduling order would make the rows jump.
	Queues []queueRow `json:"queues"`
	Page   Page       `json:"page"`
	// Resources are those that any node has, or had before it went down.
	Resources []string `json:"resources"`
}

// partitionSummary names the leaves that are in each standing.
type partitionSummary struct {
	Partition string           `json:"partition"`
	Total     events.Resources `json:"total"`
	Over      someQueues       `json:"over"`
	Under     someQueues       `json:"under"`
	AtMax     someQueues       `json:"at_max"`
	Stopped   someQueues       `json:"stopped"`
}

type someQueues struct {
	Names []string `json:"names"`
	Count int      `json:"count"`
}

func (s *someQueues) addIf(condition bool, name string) {
	if !condition {
		return
	}
	if s.Count < mostNamedQueues {
		s.Names = append(s.Names, name)
	}
	s.Count++
}

type queueRow struct {
	events.QueueView
	// Over is the use beyond the guarantee. Under is true if work waits although the queue is below its guarantee in all that it is guaranteed.
	Over  events.Resources `json:"over,omitempty"`
	Under bool             `json:"under,omitempty"`
	// AtMax has the resources of which it uses all that its max allows, where that is less than the partition has.
	AtMax []string `json:"at_max,omitempty"`
}

func queuesView(_ context.Context, s Scene) (reply queuesReply, err error) {
	queues := slices.DeleteFunc(s.Projector.AllQueues(), func(q events.QueueView) bool { return !q.Access && q.Running == 0 })
	slices.SortFunc(queues, func(a, b events.QueueView) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), slices.Compare(strings.Split(a.Queue, "."), strings.Split(b.Queue, ".")))
	})
	rows := make([]queueRow, len(queues))
	for i, q := range queues {
		if i == 0 || q.Partition != queues[i-1].Partition {
			reply.Partitions = append(reply.Partitions, partitionSummary{Partition: q.Partition, Total: q.Max})
		}
		summary := &reply.Partitions[len(reply.Partitions)-1]
		rows[i] = standingOf(q, summary.Total)
		summary.add(rows[i])
	}
	_, inventory := s.Projector.ConfigAndInventory()
	reply.Resources = resourcesIn(inventory)
	reply.Page = pageOf(len(rows), s.PageNumber("page"), queuesPerPage)
	reply.Queues = rows[reply.Page.From:reply.Page.To]
	return reply, nil
}

// resourcesIn returns the names of an inventory's resources and any others, the common ones first.
func resourcesIn(inventory events.Inventory, others ...string) []string {
	resources := events.Resources{}
	for _, name := range slices.Concat(inventory.Resources, others) {
		resources[name] = 0
	}
	return text.ResourceNames(resources)
}

func (p *partitionSummary) add(q queueRow) {
	p.Over.addIf(q.Leaf && len(q.Over) > 0, q.Queue)
	p.Under.addIf(q.Leaf && q.Under, q.Queue)
	p.AtMax.addIf(len(q.AtMax) > 0, q.Queue)
	p.Stopped.addIf(q.Leaf && q.Stopped, q.Queue)
}

func standingOf(q events.QueueView, total events.Resources) queueRow {
	row := queueRow{QueueView: q, Over: events.Resources{}}
	if q.Queue == events.RootQueue {
		return row
	}
	guaranteed, reached := false, false
	for _, name := range text.ResourceNames(q.Guarantee, q.Used) {
		used, guarantee := q.Used[name], q.Guarantee[name]
		guaranteed = guaranteed || guarantee > 0
		reached = reached || used > 0 && used >= guarantee
		if used > guarantee {
			row.Over[name] = used - guarantee
		}
		if used > 0 && used >= q.Max[name] && q.Max[name] < total[name] {
			row.AtMax = append(row.AtMax, name)
		}
	}
	row.Under = q.Pending > 0 && guaranteed && !reached
	return row
}
