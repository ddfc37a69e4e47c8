package ledger

import (
	"context"
	"time"

	"github.com/allot/allot/events"
)

var finishes = list{finishTable, finishIndex}

// finished is a row of the list of finished requests. Its place is that of its finish. [finishedHead] relies on the order of its fields.
type finished struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // it tells the library to leave out the keys

	ID      events.RequestID
	Request *liveRequest
	Outcome events.Outcome
	Tally   *events.Tally
	Because events.RequestID
	Ending  events.Ending
}

func labelTerms(labels map[string]string) (terms []term) {
	for key, value := range labels {
		terms = append(terms, term{labelField, key + "=" + value})
	}
	return terms
}

func (w *writer) listFinished(end Place, fact *events.Finished, r *liveRequest) {
	terms := append(queueTerms(r.Queue), term{userField, fact.Request.User()}, term{outcomeField, string(fact.Outcome)}, term{appField, r.App}, term{partitionField, r.Partition})
	keys := finishes.indexKeys(end, append(terms, labelTerms(r.Labels)...))
	for _, key := range keys {
		w.set(key, nil)
	}
	w.put(finishes.rowKey(end), &finished{ID: fact.Request, Request: r, Outcome: fact.Outcome, Tally: fact.Tally, Because: fact.Because, Ending: fact.Ending})
	w.garbage.add(append(keys, finishes.rowKey(end))...)
}

// Finished visits the requests that a query selects, among those that had finished by a moment, in that order. The query's Queue must
// be a full path. If some may be missing because the log is trimmed, it returns the log's opening.
func (l *Ledger) Finished(ctx context.Context, at events.Moment, q *events.RequestsQuery, after Place, visit func(Place, *events.RequestView) bool) (trimmed *events.Moment, err error) {
	since := Place{Time: q.From}
	if q.Since != 0 {
		since.Time = max(q.From, at.Time-events.Time(time.Duration(q.Since).Milliseconds()))
	}
	terms := filters(q.Queue, append(labelTerms(q.Labels), term{userField, q.User}, term{outcomeField, string(q.Outcome)}, term{appField, q.App}, term{partitionField, q.Partition})...)
	err = l.read(ctx, at, func(r reader) error {
		if r.Opening.N > 0 && since.Time <= r.Opening.Time {
			trimmed, since = &r.Opening, endOf(r.Opening)
		}
		return find(&search{reader: r, before: endOf(at)}, finishes, terms, later(since, after.next()), func(end Place, f *finished) bool {
			if f == nil {
				return visit(end, nil)
			}
			return visit(end, f.view(end))
		})
	})
	return trimmed, err
}

func (f *finished) view(end Place) *events.RequestView {
	r := f.Request
	return &events.RequestView{
		Request: f.ID, State: events.PhaseFinished, Outcome: f.Outcome, Queue: r.Queue, App: r.App, Partition: r.Partition,
		Resources: r.Resources, Priority: r.Priority, Count: max(r.Count+r.Dropped, r.Ended), Ended: r.Ended,
		Submitted: r.Submitted, Started: r.Started, Finished: end.Time,
		Tally: f.Tally, Because: f.Because, Ending: f.Ending, Indexes: r.Indexes, MaxRunning: r.MaxRunning, Labels: r.Labels, Command: r.Command,
	}
}
