package ledger

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// sweepKeys is about how many keys one batch deletes, so that new decisions do not wait long for it.
const sweepKeys = 10_000

var garbageLists = newSeries(garbageTable)

// garbage lists the keys to delete once the log is trimmed through a batch. With these lists, a trim needs no scan of the store.
type garbage struct {
	// Keys are the batch's decisions, the entries that it superseded, and those of the requests and allocations that it ended.
	Keys [][]byte `msgpack:"keys"`
	// Idle are the meters that the batch left with nothing allocated. Each is deleted only if it is still its account's latest.
	Idle [][]byte `msgpack:"idle"`
}

func (w *garbage) add(keys ...[]byte) {
	for _, key := range keys {
		if key != nil {
			w.Keys = append(w.Keys, key)
		}
	}
}

// Begin starts an empty ledger from the state that a trimmed log opens with.
func (l *Ledger) Begin(image *state.Image) error { return l.begin(image, "") }

func (l *Ledger) begin(image *state.Image, chain string) error {
	return l.write(func(w *writer) error {
		if w.N != 0 {
			return errors.New("only an empty ledger can begin from a checkpoint")
		}
		opening := events.Moment{N: image.Header.N, Seq: image.Header.Seq, Time: image.Header.Now}
		w.cursor = cursor{N: opening.N, Chain: chain, Opening: opening}
		for i := range image.Requests {
			if r := &image.Requests[i]; l.scope.keepsStoryOf(r.Accepted.Request) {
				w.put(summariesOf(r.Accepted.Request).key(opening.N), summaryOf(r, opening.Time))
			}
		}
		return w.beginWork(image)
	})
}

// summaryOf builds a summary from what a checkpoint records.
func summaryOf(r *state.RequestImage, now events.Time) *summary {
	s := &summary{Accepted: r.Progress.Born, Queue: r.Accepted.Queue, Submitted: &r.Progress.Submitted, Labels: r.Accepted.Labels}
	s.Command = events.ViewCommand(r.Accepted.Payload)
	if r.Progress.Granted > 0 {
		s.Started = &now // only marks it as started: the time is never shown
	}
	s.setVerdict(r.Progress.Veto.Verdict, now)
	return s
}

// beginWork records the requests that are live in a checkpoint, and their allocations.
func (w *writer) beginWork(image *state.Image) error {
	requests := make(map[events.RequestID]*liveRequest, len(image.Requests))
	for i := range image.Requests {
		id := image.Requests[i].Accepted.Request
		requests[id] = liveRequestOf(&image.Requests[i])
		if w.scope.needsRequests() {
			w.requests.add(string(id), requests[id])
		}
	}
	partitions := make(map[string]string, len(image.Nodes))
	for _, n := range image.Nodes {
		partitions[n.Description.Node] = n.Description.Partition
	}
	for _, a := range image.Allocations {
		r := requests[a.Request]
		if r == nil {
			return fmt.Errorf("the checkpoint has an allocation of %s, and lacks that request", a.Request)
		}
		r.Running++
		grant := &events.Grant{Allocation: a.Request.Allocation(a.K), Request: a.Request, Queue: r.Queue,
			Partition: partitions[a.Node], Node: a.Node, Resources: r.Resources}
		if w.scope.allocations {
			w.startAllocation(Place{a.Started, a.Born}, grant, a.GPUs)
		}
		if err := w.addAllocations(grant, r.Labels, image.Header.Now, +1); err != nil {
			return err
		}
	}
	w.putChanges()
	return nil
}

// trim at once hides everything before an opening, which the ledger must have reached, and deletes one batch of it. If more is true, call it again.
func (l *Ledger) trim(opening events.Moment) (more bool, err error) {
	err = l.write(func(w *writer) error {
		if opening.Seq > w.Opening.Seq {
			w.Opening = opening
		}
		var idle [][]byte
		for n := range w.between(garbageLists, 0, w.Opening.N) {
			more = w.batch.Count() >= sweepKeys
			if more {
				break
			}
			var left garbage
			if err := w.decode(&left); err != nil {
				return err
			}
			for _, key := range append(left.Keys, garbageLists.key(n)) {
				w.delete(key)
			}
			idle = append(idle, left.Idle...)
		}
		if err := w.keys.Error(); err != nil {
			return err
		}
		return w.closeAccounts(idle)
	})
	return more, err
}

func (w *writer) closeAccounts(idle [][]byte) error {
	for _, key := range idle {
		last, err := w.closedMeter(seriesOf(key))
		if err != nil {
			return err
		}
		if bytes.Equal(last, key) {
			w.delete(key)
		}
	}
	return nil
}

// NotKept is the error for a query about a trimmed part of the log. Its message says where the kept part starts.
func NotKept(opening events.Moment, format string, args ...any) error {
	return &events.Error{Code: events.CodeNotKept, Message: fmt.Sprintf(format, args...) + fmt.Sprintf(
		": the log is trimmed through decision %d, and is kept from decision %d and %s on", opening.N, opening.N+1, events.AtTime(opening.Time))}
}

// IsNotKept reports whether an error has the code that [NotKept] gives.
func IsNotKept(err error) bool {
	refusal, ok := errors.AsType[*events.Error](err)
	return ok && refusal.Code == events.CodeNotKept
}
