package watch

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/topic"
)

// Watch is a position in a cluster's decisions, and a filter for the decisions after it.
type Watch struct {
	Filter
	// After is the number of the last decision that is not shown.
	After uint64

	cluster *client.Client
	// members are the live requests in the filter's queue and its descendants. Most decisions name only their request, whose queue never changes.
	members map[events.RequestID]bool
	// known is the last decision that members reflects. Decisions from there to After update members, but are not shown.
	known uint64
}

// FromNow watches new decisions. The filter's queue may be a parent, or any name that a request could give.
func FromNow(ctx context.Context, cluster *client.Client, filter Filter) (*Watch, error) {
	w, err := start(ctx, cluster, filter)
	if err != nil || filter.Queue == "" {
		return w, err
	}
	if err := w.resolveQueue(ctx); err != nil {
		return nil, err
	}
	// A request may end while the list is being read, so the watch starts only afterwards.
	if err := w.listMembers(ctx, events.RequestsQuery{Queue: filter.Queue}); err != nil {
		return nil, err
	}
	now, err := cluster.Now(ctx)
	w.After = now.N
	return w, err
}

// From watches from decision number first, or from the earliest that is kept if first is 0.
// The filter's queue may also be the path of a queue that has been removed.
func From(ctx context.Context, cluster *client.Client, filter Filter, first uint64) (*Watch, error) {
	w, err := start(ctx, cluster, filter)
	if err != nil {
		return nil, err
	}
	after := max(first, 1) - 1
	if after > w.After {
		return nil, fmt.Errorf("cannot watch from decision %d: this cluster's log ends at %d", first, w.After)
	}
	page, err := cluster.Ask(ctx, &events.DecisionsQuery{Limit: 1})
	if err != nil {
		return nil, err
	}
	opening := page.(*events.DecisionsReply).Trimmed
	if opening != nil && after < opening.N {
		if first != 0 {
			return nil, fmt.Errorf("cannot watch from decision %d: the log is trimmed, and is kept from decision %d on; 0 starts there", first, opening.N+1)
		}
		after = opening.N
	}
	w.After, w.known = after, after
	if filter.Queue == "" {
		return w, nil
	}
	err = w.resolveQueue(ctx)
	if refusal, ok := errors.AsType[*events.Error](err); ok && refusal.Code == events.CodeNotFound && isPath(filter.Queue) {
		err = nil
	}
	if err != nil {
		return nil, err
	}
	return w, w.recallMembers(ctx, opening)
}

func start(ctx context.Context, cluster *client.Client, filter Filter) (*Watch, error) {
	now, err := cluster.Now(ctx)
	return &Watch{
		Filter: filter, After: now.N, cluster: cluster, known: now.N,
		members: map[events.RequestID]bool{},
	}, err
}

func isPath(queue string) bool { return strings.HasPrefix(queue, events.RootQueue+".") }

func (w *Watch) resolveQueue(ctx context.Context) error {
	rows, err := w.cluster.Queues(ctx, events.QueuesQuery{Queue: w.Queue})
	switch {
	case len(rows) > 0:
		w.Queue = rows[0].Queue
	case err == nil && !isPath(w.Queue): // a leaf that a template has yet to make
		w.Queue = events.RootQueue + "." + w.Queue
	}
	return err
}

func (w *Watch) listMembers(ctx context.Context, q events.RequestsQuery) error {
	for r, err := range w.cluster.Requests(ctx, q) {
		if err != nil {
			return err
		}
		w.place(r.Request, r.Queue)
	}
	return nil
}

// recallMembers finds the requests that were live where the watch starts. opening is nil unless the log is trimmed.
func (w *Watch) recallMembers(ctx context.Context, opening *events.Moment) error {
	q := events.DecisionsQuery{Topic: "request"}
	if opening != nil {
		q.After = opening.N
		if err := w.listMembers(ctx, events.RequestsQuery{At: events.AfterInput(opening.Seq)}); err != nil {
			return err
		}
	}
	for d, err := range w.cluster.Decisions(ctx, q) {
		if err != nil || d.N > w.known {
			return err
		}
		w.observe(d.Fact)
	}
	return nil
}

// Decisions yields the decisions that pass the filter, in order and once each. It always ends with an error, which may be the context's.
func (w *Watch) Decisions(ctx context.Context) iter.Seq2[events.Decision, error] {
	return func(yield func(events.Decision, error) bool) {
		wanted := topic.Parse(w.Topic)
		for d, err := range w.cluster.Follow(ctx, w.topicToFollow(), w.known) {
			if err != nil {
				yield(d, err)
				return
			}
			inQueue := w.Queue == "" || w.observe(d.Fact)
			if inQueue && d.N > w.After && wanted.Covers(d.Fact.Topic()) && w.passes(topic.NamesOf(d.Fact)) && !yield(d, nil) {
				return
			}
		}
	}
}

// topicToFollow returns the narrowest topic that the filter allows. A queue filter needs every topic, to track the queue's members.
func (w *Watch) topicToFollow() string {
	switch {
	case w.Queue != "":
		return ""
	case w.Topic == "" && w.Verdict != "":
		return "veto"
	}
	return w.Topic
}
