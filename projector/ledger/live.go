package ledger

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// liveRequest is what the writer knows of a request until it finishes. Its allocations are charged by its labels, and it becomes its finished row.
type liveRequest struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // it tells the library to leave out the keys

	Queue, App, Partition string
	Resources             map[string]events.Quantity
	Indexes               string
	Labels                map[string]string
	Command               *events.CommandView
	Priority, MaxRunning  int
	Submitted             events.Time
	Started               *events.Time
	// These are as in [state.Request].
	Count, Granted, Running, Ended, Dropped int
	Gang                                    bool
}

func accepted(a *events.Accepted, now events.Time) *liveRequest {
	return &liveRequest{
		Queue: a.Queue, App: a.App, Partition: a.Partition, Resources: a.Resources, Indexes: a.Indexes, Labels: a.Labels,
		Command: events.ViewCommand(a.Payload), Priority: a.Priority, MaxRunning: a.MaxRunning, Submitted: now, Count: a.Count, Gang: a.Gang,
	}
}

// liveRequestOf builds the record from what a checkpoint has, except for the allocations that run.
func liveRequestOf(image *state.RequestImage) *liveRequest {
	p := &image.Progress
	r := accepted(&image.Accepted, p.Submitted)
	r.Started, r.Granted, r.Ended, r.Dropped = p.FirstGrant(), p.Granted, int(p.Ended), int(p.Dropped)
	return r
}

// track applies a decision to the record of its request. It returns that record, or nil if the decision changes none.
func (w *writer) track(id events.RequestID, d events.Decision) (*liveRequest, error) {
	switch fact := d.Fact.(type) {
	case *events.Accepted:
		r := accepted(fact, d.Time)
		w.requests.add(string(id), r)
		return r, nil
	case *events.Updated, *events.Dropped, *events.Allocated, *events.Released:
		r, err := w.requests.edit(w, string(id))
		if err == nil {
			r.apply(d)
		}
		return r, err
	case *events.Finished:
		return w.requests.remove(w, string(id))
	}
	return nil, nil
}

// apply counts as the allocator's state does.
func (r *liveRequest) apply(d events.Decision) {
	switch fact := d.Fact.(type) {
	case *events.Updated:
		r.Dropped -= min(r.Dropped, max(0, fact.Count-r.Count))
		r.Count, r.Priority = fact.Count, fact.Priority
		if fact.MaxRunning != nil {
			r.MaxRunning = *fact.MaxRunning
		}
	case *events.Dropped:
		r.Count, r.Dropped = r.Count-fact.Count, r.Dropped+fact.Count
	case *events.Allocated:
		if r.Granted == 0 {
			r.Started = &d.Time
		}
		r.Granted, r.Running = r.Granted+1, r.Running+1
	case *events.Released:
		if surplus := r.Ended+r.Running > r.Count; !fact.Requeued && !surplus {
			r.Ended++
		}
		if fact.Requeued && r.Gang {
			r.Ended = 0
		}
		r.Running--
	}
}
