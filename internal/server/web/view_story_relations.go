package web

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
)

const (
	// relativesShown is how many requests of one relation are named.
	relativesShown = 10
	// decisionsSearched is how many of a story's latest decisions are searched for preemptions.
	decisionsSearched = 1000
)

// relationKind is what some requests are to the one that is shown.
type relationKind string

const (
	relationSuccessor   relationKind = "successor"
	relationDependency  relationKind = "dependency"
	relationDependent   relationKind = "dependent"
	relationPreempted   relationKind = "preempted"
	relationPreemptedBy relationKind = "preempted_by"
)

// relation has the first few of Total requests.
type relation struct {
	Kind      relationKind `json:"kind"`
	Relatives []relative   `json:"relatives"`
	Total     int          `json:"total"`
	// Recent is true if only the latest decisions were searched.
	Recent bool `json:"recent,omitempty"`
}

type relative struct {
	Request events.RequestID `json:"request"`
	// State is empty if the request is no longer kept.
	State   events.Phase   `json:"state,omitempty"`
	Outcome events.Outcome `json:"outcome,omitempty"`
	// On is set for a dependency. Allocations counts those that were preempted.
	On          events.Condition `json:"on,omitempty"`
	Allocations int              `json:"allocations,omitempty"`
}

// relationsOf returns the relations that have any requests.
func relationsOf(ctx context.Context, s Scene, story *projector.Chronicle, shown *requestReply) ([]relation, error) {
	successors, err := successorsOf(ctx, s, shown)
	if err != nil {
		return nil, err
	}
	from := max(0, story.Len()-decisionsSearched)
	latest, err := story.Decisions(ctx, from, story.Len())
	if err != nil {
		return nil, err
	}
	victims, beneficiaries := preemptionsIn(latest, story.Request)
	relations := slices.DeleteFunc([]relation{
		{Kind: relationSuccessor, Relatives: successors},
		{Kind: relationDependency, Relatives: dependenciesOf(shown)},
		{Kind: relationDependent, Relatives: dependentsOf(shown)},
		{Kind: relationPreempted, Relatives: victims, Recent: from > 0},
		{Kind: relationPreemptedBy, Relatives: beneficiaries, Recent: from > 0},
	}, func(r relation) bool { return len(r.Relatives) == 0 })
	for i := range relations {
		if err := relations[i].describe(ctx, s); err != nil {
			return nil, err
		}
	}
	return relations, nil
}

// describe keeps the first few relatives, and gives them their states.
func (r *relation) describe(ctx context.Context, s Scene) error {
	r.Total, r.Relatives = len(r.Relatives), r.Relatives[:min(len(r.Relatives), relativesShown)]
	for i := range r.Relatives {
		other := &r.Relatives[i]
		history, err := storyOpening(ctx, s, other.Request)
		if err == nil {
			other.State, other.Outcome = history.State, history.Outcome
		} else if !isMissing(err) {
			return err
		}
	}
	return nil
}

// storyOpening returns a request's story, with only its first decision.
func storyOpening(ctx context.Context, s Scene, id events.RequestID) (*events.HistoryReply, error) {
	return askIn[*events.HistoryReply](ctx, s, &events.HistoryQuery{Request: id, Limit: 1})
}

func dependenciesOf(shown *requestReply) (dependencies []relative) {
	var after []events.Dependency
	if shown.Terms != nil {
		after = shown.Terms.After
	} else if shown.Asks != nil {
		after = shown.Asks.after
	}
	for _, d := range after {
		dependencies = append(dependencies, relative{Request: events.RequestID(d.Request), On: d.On})
	}
	return dependencies
}

func dependentsOf(shown *requestReply) (dependents []relative) {
	if shown.Now == nil {
		return nil
	}
	for _, id := range shown.Now.dependents {
		dependents = append(dependents, relative{Request: id})
	}
	return dependents
}

// preemptionsIn returns whose work was stopped for a request, and for whom its own was, the latest first.
func preemptionsIn(decisions []events.Decision, id events.RequestID) (victims, beneficiaries []relative) {
	count := func(list []relative, other events.RequestID) []relative {
		if i := slices.IndexFunc(list, func(r relative) bool { return r.Request == other }); i >= 0 {
			list[i].Allocations++
			return list
		}
		return append(list, relative{Request: other, Allocations: 1})
	}
	for _, d := range slices.Backward(decisions) {
		switch stop, isStop := d.Fact.(*events.Preempting); {
		case !isStop || stop.For == "":
		case stop.For == id:
			victims = count(victims, stop.Request)
		default:
			beneficiaries = count(beneficiaries, stop.For)
		}
	}
	return victims, beneficiaries
}

var retrySuffix = regexp.MustCompile(`-retry(\d+)$`)

// successorsOf finds the requests that took up this one's work. The log does not link them, so they are known by the ids
// that they are given: ID-retry1 and so on by 'allot retry', and ID-2 and so on by a fix, which withdraws the original first.
func successorsOf(ctx context.Context, s Scene, shown *requestReply) ([]relative, error) {
	if shown.Terms == nil {
		return nil, nil
	}
	id := string(shown.Story.Request)
	stem, lastRetry := id, 0
	if suffix := retrySuffix.FindStringSubmatch(id); suffix != nil {
		stem = strings.TrimSuffix(id, suffix[0])
		lastRetry, _ = strconv.Atoi(suffix[1])
	}
	retries, err := numberedAfter(ctx, s, shown, stem+"-retry", lastRetry+1)
	if err != nil || !shown.wasWithdrawn() {
		return retries, err
	}
	replacements, err := numberedAfter(ctx, s, shown, id+"-", 2)
	return append(replacements[:min(len(replacements), 1)], retries...), err
}

// wasWithdrawn reports whether the request was cancelled, or now has fewer allocations than it was accepted with.
func (r *requestReply) wasWithdrawn() bool {
	count := 1 // a request of more has a tally
	if r.Story.Tally != nil {
		count = r.Story.Tally.Count
	}
	return r.Story.Outcome == events.OutcomeCancelled || count < r.Terms.Count
}

// numberedAfter returns the requests of a numbered series that were accepted after the one shown, in the same app.
func numberedAfter(ctx context.Context, s Scene, shown *requestReply, prefix string, first int) (found []relative, err error) {
	for n := first; n < first+relativesShown; n++ {
		id := events.RequestID(prefix + strconv.Itoa(n))
		if !isRequestID(id) { // it is too long
			break
		}
		other, err := s.Projector.Chronicle(ctx, id)
		if isMissing(err) {
			break
		} else if err != nil {
			return nil, err
		}
		terms, err := other.Terms(ctx)
		if err != nil {
			return nil, err
		}
		if terms != nil && other.Accepted > shown.Story.Accepted && terms.App == shown.Terms.App {
			found = append(found, relative{Request: id})
		}
	}
	return found, nil
}

func isRequestID(id events.RequestID) bool {
	return events.CheckQuery(&events.HistoryQuery{Request: id}) == nil
}
