package text

import (
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// DryRun describes the effect of a config that passed a dry run.
func DryRun(reply *events.DryRunReply) string {
	var p Page
	if reply.Unchanged {
		p.Linef("this config is the one in force")
		p.Linef("")
	}
	p.WriteString(queueChanges(reply.Queues))
	if reply.QueuesLeftOut > 0 {
		p.Linef("and %s more, which did not fit in the reply", Count(reply.QueuesLeftOut, "row"))
	}
	p.Linef("")
	if len(reply.Starts) == 0 {
		p.Linef("no waiting request would start")
	} else {
		p.Linef("%s would start:", Count(len(reply.Starts)+reply.StartsLeftOut, "waiting request"))
		rows := [][]string{{"REQUEST", "QUEUE", "ALLOCATIONS"}}
		for _, start := range reply.Starts {
			rows = append(rows, []string{string(start.Request), start.Queue, Number(start.Allocations)})
		}
		p.WriteString(Table(rows))
	}
	if reply.StartsLeftOut > 0 {
		p.Linef("and %s more", Number(reply.StartsLeftOut))
	}
	return p.String()
}

func queueChanges(changes []events.QueueChange) string {
	var amounts []events.Resources
	for _, c := range changes {
		for _, share := range []*events.QueueShare{c.Before, c.After} {
			if share != nil {
				amounts = append(amounts, share.Max)
			}
		}
	}
	resources := ResourceNames(amounts...)
	rows := [][]string{slices.Concat([]string{"QUEUE", "PARTITION"}, Mapped(resources, strings.ToUpper), []string{"CHANGE"})}
	for _, c := range changes {
		before, after := shareCells(resources, c.Before), shareCells(resources, c.After)
		for i := range after {
			after[i] = Pick(before[i] == after[i], "", before[i]+" -> ") + after[i]
		}
		rows = append(rows, slices.Concat([]string{c.Queue, c.Partition}, after, []string{changeOf(c)}))
	}
	return Table(rows) + Pick(len(resources) == 0, "\nthere are no nodes, so every guarantee and max is 0\n", "\namounts are guarantee / max\n")
}

func shareCells(resources []string, share *events.QueueShare) []string {
	if share == nil {
		return slices.Repeat([]string{"none"}, len(resources))
	}
	return amountCells(resources, share.Guarantee, share.Max)
}

func changeOf(c events.QueueChange) string {
	switch {
	case c.Before == nil:
		return "added"
	case c.After == nil:
		return "removed"
	case !c.Changed:
		return ""
	}
	over := slices.DeleteFunc(ResourceNames(c.Used), func(name string) bool { return c.Used[name] <= c.After.Max[name] })
	return "changed" + Pick(len(over) == 0, "", "; holds more "+series(over, "and")+" than its new max, and keeps it")
}
