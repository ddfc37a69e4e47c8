package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
)

// filterHints says, for each field of a list's filter, why nothing can match it.
type filterHints struct {
	Find   string `json:"find,omitempty"`
	User   string `json:"user,omitempty"`
	Queue  string `json:"queue,omitempty"`
	Label  string `json:"label,omitempty"`
	State  string `json:"state,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func (h *filterHints) any() bool { return *h != filterHints{} }

// noteQueue is for a list that is empty. A queue that has been removed may still have finished requests.
func (h *filterHints) noteQueue(scene Scene, queue string) {
	if !scene.Projector.HasQueue(queue) {
		h.Queue = "No queue has this name, or several do. Try its path."
	}
}

// readFilter reads what both lists are filtered by. What is typed into a field is never refused, so that the field stays on the page.
func readFilter(scene Scene) (filter projector.RequestFilter, hints filterHints) {
	get := func(name string) string { return strings.TrimSpace(scene.Params.Get(name)) }
	filter.Text, hints.Find = readFind(get("find"))
	filter.User, filter.Queue = get("user"), get("queue")
	if filter.User != "" {
		hints.User = nameHint(filter.User, "")
	}
	if q, err := requestsQuery("labels", get("label")); err != nil {
		hints.Label = "Write key=value, with commas between several."
	} else {
		filter.Labels = q.Labels
	}
	return filter, hints
}

// readFind takes an allocation's id for that of its request.
func readFind(typed string) (text, hint string) {
	if request, k := events.AllocationID(typed).Split(); k >= 0 && strings.Contains(string(request), "/") {
		typed = string(request)
	}
	return strings.ToLower(typed), nameHint(typed, "/~")
}

// nameHint names the first character that is neither allowed in a name nor among some others.
func nameHint(typed, others string) string {
	for _, c := range typed {
		switch {
		case strings.ContainsRune(others, c) || events.CheckName(string(c)) == nil:
		case c == ' ' && others != "":
			return "Names have no spaces. Type one word, or user/id."
		case c == ' ':
			return "Names have no spaces."
		default:
			return fmt.Sprintf("No name has “%c”. Names have only a to z, digits and . _ - @ :", c)
		}
	}
	return ""
}

// readStateAndReason completes the filter of the Requests page. A reason is a verdict or an outcome.
func readStateAndReason(scene Scene, filter *projector.RequestFilter, hints *filterHints) {
	state, reason := scene.Params.Get("state"), scene.Params.Get("reason")
	if _, err := requestsQuery("state", state); err != nil {
		hints.State = "There is no such state."
	}
	filter.State = events.Phase(state)
	needs := filter.State
	if slices.Contains(verdictOrder, events.Verdict(reason)) {
		filter.Verdict, needs = events.Verdict(reason), events.PhaseWaiting
	} else if _, err := requestsQuery("outcome", reason); err != nil {
		hints.Reason = "There is no such reason."
	} else if reason != "" {
		filter.Outcome, needs = events.Outcome(reason), events.PhaseFinished
	}
	if state != "" && filter.State != needs {
		hints.Reason = fmt.Sprintf("Only a %s request has this reason.", needs)
	}
}

// requestsQuery reads one parameter as the public query does.
func requestsQuery(key, value string) (*events.RequestsQuery, error) {
	if value == "" {
		return new(events.RequestsQuery), nil
	}
	q, err := events.DecodeURLQuery(events.QueryRequests, map[string][]string{key: {value}})
	if err != nil {
		return nil, err
	}
	return q.(*events.RequestsQuery), nil
}
