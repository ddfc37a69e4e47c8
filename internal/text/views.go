package text

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
)

// maxAttributeChars keeps one node's attributes from flooding the table.
const maxAttributeChars = 100

// Queues is the table of queues, in the order given.
func Queues(queues []events.QueueView) string {
	var amounts []events.Resources
	for _, q := range queues {
		amounts = append(amounts, q.Max, q.Used)
	}
	resources := ResourceNames(amounts...)
	rows := [][]string{slices.Concat([]string{"QUEUE", "PARTITION", "RUNNING", "PENDING"}, Mapped(resources, strings.ToUpper))}
	if slices.ContainsFunc(queues, func(q events.QueueView) bool { return len(q.Reserved) > 0 }) {
		rows[0] = append(rows[0], "RESERVED")
	}
	for _, q := range queues {
		partition := q.Partition + Pick(q.Access, "", " (no access)")
		row := []string{q.Queue, partition, Number(q.Running), Number(q.Pending)}
		row = append(row, amountCells(resources, q.Used, q.Guarantee, q.Max)...)
		rows = append(rows, append(row, Pick(len(q.Reserved) == 0, "", Resources(q.Reserved))))
	}
	return Table(rows) + Pick(len(resources) == 0, "", "\namounts are used / guarantee / max\n")
}

// Nodes is the table of nodes.
func Nodes(nodes []events.NodeView) string {
	var amounts []events.Resources
	for _, n := range nodes {
		amounts = append(amounts, n.Resources, n.Used)
	}
	resources := ResourceNames(amounts...)
	rows := [][]string{slices.Concat([]string{"NODE", "PARTITION", "STATE", "RUNNING"}, Mapped(resources, strings.ToUpper), []string{"ATTRIBUTES"})}
	for _, n := range nodes {
		rows = append(rows, slices.Concat([]string{n.Node, n.Partition, nodeState(n), Number(n.Running)},
			amountCells(resources, n.Used, n.Resources), []string{attributes(n.Attributes)}))
	}
	return Table(rows) + Pick(len(resources) == 0, "", "\namounts are used / total\n")
}

func nodeState(n events.NodeView) string {
	state := Pick(n.Lost, "lost", Pick(len(n.Resources) == 0, "stopped", "up"))
	if n.Maintenance != events.ModeNone && n.Maintenance != "" {
		state += ", " + string(n.Maintenance)
	}
	if n.ReservedFor != "" {
		state += ", reserved for " + string(n.ReservedFor)
	}
	for _, name := range ResourceNames(n.Overcommitted) {
		if over := n.Overcommitted[name]; over > 0 {
			state += ", " + amountOf(name, over.Number(name)) + " overcommitted"
		}
	}
	return state
}

func attributes(all events.Map[events.Values]) string {
	pairs := Mapped(slices.Sorted(maps.Keys(all)), func(name string) string { return name + "=" + strings.Join(all[name], ",") })
	text := []rune(strings.Join(pairs, " "))
	if len(text) > maxAttributeChars {
		return string(text[:maxAttributeChars]) + "..."
	}
	return string(text)
}

// Requests is the table of requests. Ages are measured up to now.
func Requests(requests []events.RequestView, now events.Time) string {
	rows := [][]string{{"REQUEST", "QUEUE", "STATE", "RUNNING", "PENDING", "PRIORITY", "AGE", "ASKS"}}
	for _, r := range requests {
		state := string(r.State) + Pick(r.Verdict == "", "", " ("+words(r.Verdict)+")")
		rows = append(rows, []string{string(r.Request), r.Queue, state, Number(r.Running), Number(r.Pending),
			strconv.Itoa(r.Priority), span(r.Submitted, now), Resources(r.Resources)})
	}
	return Table(rows)
}

// amountCells gives a cell such as "2 / 8" for each resource.
func amountCells(resources []string, parts ...events.Resources) []string {
	return Mapped(resources, func(name string) string {
		return strings.Join(Mapped(parts, func(r events.Resources) string { return amount(name, r[name].Number(name)) }), " / ")
	})
}
