package text

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
)

// maxPairChars keeps one node's attributes, or one request's labels, from flooding the table.
const maxPairChars = 100

// Queues is the table of queues, in the order given.
func Queues(queues []events.QueueView) string {
	var amounts []events.Resources
	for _, q := range queues {
		amounts = append(amounts, q.Max, q.Used)
	}
	resources := ResourceNames(amounts...)
	rows := [][]string{slices.Concat([]string{"QUEUE", "PARTITION", "RUNNING", "PENDING", "BLOCKED"}, Mapped(resources, strings.ToUpper), []string{"PAST USE", "RESERVED"})}
	hasPast := false
	for _, q := range queues {
		partition := q.Partition + Pick(q.Access, "", " (no access)")
		rows = append(rows, slices.Concat([]string{q.Queue + Pick(q.Stopped, " (stopped)", ""), partition, Number(q.Running), Number(q.Pending), Pick(q.Blocked == 0, "", Number(q.Blocked))},
			amountCells(resources, q.Used, q.Guarantee, q.Max),
			[]string{Pick(len(q.PastUse) == 0, "", pastAmounts(q.PastUse)), Pick(len(q.Reserved) == 0, "", Resources(q.Reserved))}))
		hasPast = hasPast || len(q.PastUse)+len(q.Users) > 0
	}
	return Table(withoutEmpty(rows, "BLOCKED", "PAST USE", "RESERVED")) + then("\n", pastUsers(queues)) +
		Pick(len(resources) == 0, "", "\namounts are used / guarantee / max\n") +
		Pick(hasPast, "past use is the mean use so far, in which a moment counts half as much for each half_life since\n", "")
}

// Nodes is the table of nodes.
func Nodes(nodes []events.NodeView) string {
	var amounts []events.Resources
	for _, n := range nodes {
		amounts = append(amounts, n.Resources, n.Used)
	}
	resources := ResourceNames(amounts...)
	rows := [][]string{slices.Concat([]string{"NODE", "PARTITION", "STATE", "DOWN SINCE", "RUNNING"}, Mapped(resources, strings.ToUpper), []string{"ATTRIBUTES"})}
	for _, n := range nodes {
		rows = append(rows, slices.Concat([]string{n.Node, n.Partition, nodeState(n), knownTime(n.DownSince), Number(n.Running)},
			amountCells(resources, n.Used, n.Resources), []string{attributes(n.Attributes)}))
	}
	return Table(withoutEmpty(rows, "DOWN SINCE")) + then("\n", serviceNotes(nodes)) + Pick(len(resources) == 0, "", "\namounts are used / total\n")
}

func nodeState(n events.NodeView) string {
	state := Pick(n.Lost, "lost", Pick(len(n.Resources) == 0, "stopped", "up"))
	state += then(", ", serviceState(n))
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
	all = maps.Clone(all)
	delete(all, events.AgentAttribute) // it is of use only to the agent
	return pairs(all, func(values events.Values) string { return strings.Join(values, ",") })
}

func labels(all events.Map[string]) string {
	return pairs(all, func(value string) string { return value })
}

// pairs writes "a=1 b=2", in the order of the keys.
func pairs[T any](all events.Map[T], format func(T) string) string {
	text := []rune(strings.Join(Mapped(slices.Sorted(maps.Keys(all)), func(key string) string { return key + "=" + format(all[key]) }), " "))
	if len(text) > maxPairChars {
		return string(text[:maxPairChars]) + "..."
	}
	return string(text)
}

// Requests is the table of requests, with one row for an array. Ages are measured up to now.
func Requests(requests []events.RequestView, now events.Time) string {
	rows := [][]string{{"REQUEST", "QUEUE", "STATE", "RUNNING", "PENDING", "DONE", "FAILED", "PRIORITY", "AGE", "ASKS", "LABELS", "COMMAND"}}
	for _, r := range requests {
		asked := []string{strconv.Itoa(r.Priority), span(r.Submitted, now), Resources(r.Resources)}
		if len(r.Resources) == 0 && r.State == events.PhaseFinished { // little is kept of such a request
			clear(asked)
		}
		rows = append(rows, slices.Concat([]string{string(r.Request), r.Queue, requestState(r), Number(r.Running), Number(r.Pending)},
			tallyCells(r.Tally), asked, []string{labels(r.Labels), commandCell(r.Command)}))
	}
	return Table(withoutEmpty(rows, "DONE", "FAILED", "LABELS", "COMMAND"))
}

// FinishedRequests is the table of requests that have ended.
func FinishedRequests(requests []events.RequestView, now events.Time) string {
	rows := [][]string{{"REQUEST", "QUEUE", "OUTCOME", "DONE", "FAILED", "ENDED", "AFTER", "ASKS", "LABELS", "COMMAND"}}
	for _, r := range requests {
		rows = append(rows, slices.Concat([]string{string(r.Request), r.Queue, outcomeCell(r.Outcome, r.Ending)}, tallyCells(r.Tally), []string{
			span(r.Finished, now) + " ago", span(r.Submitted, r.Finished), Pick(len(r.Resources) == 0, "", Resources(r.Resources)), labels(r.Labels), commandCell(r.Command),
		}))
	}
	return Table(withoutEmpty(rows, "DONE", "FAILED", "LABELS", "COMMAND"))
}

func requestState(r events.RequestView) string {
	if r.Cancelling {
		return "cancelling"
	}
	if r.DownCount > 0 {
		return string(r.State) + inBrackets(Count(r.DownCount, "node")+" down")
	}
	return string(r.State) + inBrackets(words(r.Verdict)+words(r.Outcome))
}

// amountCells gives a cell such as "2 / 8" for each resource.
func amountCells(resources []string, parts ...events.Resources) []string {
	return Mapped(resources, func(name string) string {
		return strings.Join(Mapped(parts, func(r events.Resources) string { return amount(name, r[name].Number(name)) }), " / ")
	})
}
