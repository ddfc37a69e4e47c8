package ledger

import (
	"context"
	"encoding/binary"
	"math/bits"

	"github.com/cockroachdb/pebble/v2"

	"github.com/allot/allot/events"
)

var allocations = list{allocationTable, allocationIndex}

// allocation is a row of the list of allocations. Its place is that of its start.
type allocation struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // it tells the library to leave out the keys

	ID          events.AllocationID
	Queue, Node string
	Resources   map[string]events.Quantity
	GPUs        []int
	// EndN is the decision that released it, or 0. The rest is as in [events.AllocationEnd].
	EndN     uint64
	Ended    events.Time
	Reason   events.ReleaseReason
	ExitCode int
	Overran  bool
}

// running is what the writer knows of an allocation until it ends.
type running struct {
	Start Place
	Row   allocation
}

func (a *allocation) terms() []term {
	request, _ := a.ID.Split()
	return append(queueTerms(a.Queue), term{nodeField, a.Node}, term{userField, request.User()}, term{requestField, string(request)})
}

// lengthClass groups the allocations that ran for less than 4^class milliseconds, and for at least a quarter of that.
// Those of a class that overlap a period started at most that long before it, so no search needs to read the log from its start.
type lengthClass byte

// unended is the class of the allocations that still run.
const unended lengthClass = 32

func classOf(millis events.Time) lengthClass {
	return min(lengthClass(bits.Len64(uint64(millis))+1)/2, unended-1)
}

// earliestStart returns a time before which no allocation of the class can have started, if it ran at another time.
func (c lengthClass) earliestStart(ran events.Time) events.Time {
	if c >= unended-1 {
		return 0
	}
	return max(0, ran-1<<(2*c))
}

func (c lengthClass) series() series { return append(newSeries(lengthIndex), byte(c)) }

func (w *writer) listAllocation(d events.Decision) error {
	switch fact := d.Fact.(type) {
	case *events.Allocated:
		w.startAllocation(placeOf(d), &fact.Grant, fact.GPUs)
	case *events.Released:
		return w.endAllocation(placeOf(d), fact)
	}
	return nil
}

func (w *writer) startAllocation(start Place, grant *events.Grant, gpus []int) {
	row := allocation{ID: grant.Allocation, Queue: grant.Queue, Node: grant.Node, Resources: grant.Resources, GPUs: gpus}
	w.running.add(string(row.ID), &running{start, row})
	for _, key := range allocations.indexKeys(start, row.terms()) {
		w.set(key, nil)
	}
}

func (w *writer) endAllocation(end Place, fact *events.Released) error {
	wasListed := !w.running.isNew(string(fact.Allocation))
	a, err := w.running.remove(w, string(fact.Allocation))
	if err != nil {
		return err
	}
	if wasListed {
		// The key was set only once. Unlike a plain tombstone, this one goes as soon as it meets the key, and so does not slow searches for long.
		_ = w.batch.SingleDelete(unended.series().keyAt(a.Start), nil) // as in set
	}
	row := &a.Row
	row.EndN, row.Ended, row.Reason, row.ExitCode, row.Overran = end.N, end.Time, fact.Reason, fact.ExitCode, fact.Overran
	rowKey, lengthKey := allocations.rowKey(a.Start), classOf(end.Time-a.Start.Time).series().keyAt(a.Start)
	w.put(rowKey, row)
	w.set(lengthKey, binary.BigEndian.AppendUint64(nil, uint64(end.Time)))
	w.garbage.add(append(allocations.indexKeys(a.Start, row.terms()), rowKey, lengthKey)...)
	return nil
}

// putRunning lists the allocations that have started in this batch, and have not ended in it.
func (w *writer) putRunning() {
	for _, entry := range w.running.changed {
		w.put(allocations.rowKey(entry.record.Start), &entry.record.Row)
		w.set(unended.series().keyAt(entry.record.Start), nil)
	}
	w.running.store(w)
}

// Allocations visits the allocations that a query selects as of a moment, in the order that they started. The query's Queue must be a full path.
// If some may be missing because the log is trimmed, it returns the log's opening.
func (l *Ledger) Allocations(ctx context.Context, at events.Moment, q *events.AllocationsQuery, after Place, visit func(Place, *events.AllocationRecord) bool) (trimmed *events.Moment, err error) {
	err = l.read(ctx, at, func(r reader) error {
		s, since := &search{reader: r, before: endOf(at)}, q.From
		if q.To != 0 && max(q.To-1, q.From) < at.Time {
			s.before = Place{Time: max(q.To, q.From+1)}
		}
		switch {
		case q.OfRunning():
			since = at.Time
		case q.To != 0 && q.To < r.Opening.Time:
			return NotKept(r.Opening, "the allocations up to %s are no longer kept", events.AtTime(q.To))
		case r.Opening.N > 0 && q.From <= r.Opening.Time:
			trimmed, since = &r.Opening, r.Opening.Time
		}
		if since > 0 {
			s.seekers = append(s.seekers, s.runningSince(min(since, at.Time), after.next()))
		}
		terms := filters(q.Queue, term{nodeField, q.Node}, term{userField, q.User}, term{requestField, string(q.Request)})
		return find(s, allocations, terms, after.next(), func(start Place, a *allocation) bool {
			if a == nil || a.EndN != 0 && a.EndN <= r.Opening.N {
				return visit(start, nil)
			}
			return visit(start, selected(q, a.record(start, at)))
		})
	})
	return trimmed, err
}

// runningSince has the allocations that had not ended before a time.
func (s *search) runningSince(since events.Time, from Place) seeker {
	endedBefore := func(keys *pebble.Iterator) bool {
		end, _ := keys.ValueAndErr() // the iterator keeps the error
		return len(end) == 8 && events.Time(binary.BigEndian.Uint64(end)) < since
	}
	var classes []seeker
	for class := range unended + 1 {
		keys := s.open(class.series(), later(from, Place{Time: class.earliestStart(since)}))
		classes = append(classes, s.seekerOf(class.series(), keys, endedBefore))
	}
	return union(classes)
}

// record describes the allocation as it was known at a moment.
func (a *allocation) record(start Place, at events.Moment) *events.AllocationRecord {
	record := &events.AllocationRecord{Allocation: a.ID, Queue: a.Queue, Node: a.Node, Resources: a.Resources, GPUs: append([]int{}, a.GPUs...), Started: start.Time}
	if a.EndN != 0 && a.EndN <= at.N {
		record.AllocationEnd = &events.AllocationEnd{Ended: a.Ended, Reason: a.Reason, ExitCode: a.ExitCode, Overran: a.Overran}
	}
	return record
}

// selected returns the record, or nil if it ended too early for the query.
func selected(q *events.AllocationsQuery, a *events.AllocationRecord) *events.AllocationRecord {
	if a.AllocationEnd != nil && (q.OfRunning() || a.Started < q.From && a.Ended <= q.From) {
		return nil
	}
	return a
}
