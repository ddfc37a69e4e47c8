package text

import (
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// DryRun says what a config that would be accepted would do.
func DryRun(reply *events.DryRunReply) string {
	var p page
	if reply.Unchanged {
		p.linef("this config is the one in force")
		p.linef("")
	}
	p.WriteString(queueChanges(reply.Queues))
	if reply.QueuesLeftOut > 0 {
		p.linef("and %s more, which did not fit in the reply", Count(reply.QueuesLeftOut, "row"))
	}
	p.linef("")
	if len(reply.Starts) == 0 {
		p.linef("no waiting request would start")
	} else {
		p.linef("%s would start:", Count(len(reply.Starts)+reply.StartsLeftOut, "waiting request"))
		rows := [][]string{{"REQUEST", "QUEUE", "ALLOCATIONS"}}
		for _, start := range reply.Starts {
			rows = append(rows, []string{string(start.Request), start.Queue, Number(start.Allocations)})
		}
		p.WriteString(table(rows))
	}
	if reply.StartsLeftOut > 0 {
		p.linef("and %s more", Number(reply.StartsLeftOut))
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
	resources := resourceNames(amounts...)
	rows := [][]string{slices.Concat([]string{"QUEUE", "PARTITION"}, mapped(resources, strings.ToUpper), []string{"CHANGE"})}
	for _, c := range changes {
		before, after := shareCells(resources, c.Before), shareCells(resources, c.After)
		for i := range after {
			after[i] = pick(before[i] == after[i], "", before[i]+" -> ") + after[i]
		}
		rows = append(rows, slices.Concat([]string{c.Queue, c.Partition}, after, []string{changeOf(c)}))
	}
	return table(rows) + pick(len(resources) == 0, "\nthere are no nodes, so every guarantee and max is 0\n", "\namounts are guarantee / max\n")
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
	over := slices.DeleteFunc(resourceNames(c.Used), func(name string) bool { return c.Used[name] <= c.After.Max[name] })
	return "changed" + pick(len(over) == 0, "", "; holds more "+series(over, "and")+" than its new max, and keeps it")
}
