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

var wastes = newSeries(wasteTable)

// waste is what a batch of decisions leaves behind once the log is trimmed
// through it. With these lists, a trim costs as much as it frees, and no scan.
type waste struct {
	// Keys are its decisions, what it replaced, and the summaries of what it finished.
	Keys [][]byte `msgpack:"keys"`
	// Idle are meters that it left holding nothing. One goes only if no other has followed it.
	Idle [][]byte `msgpack:"idle"`
}

func (w *waste) add(key []byte) {
	if key != nil {
		w.Keys = append(w.Keys, key)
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
			if r := &image.Requests[i]; l.scope.tells(r.Accepted.Request) {
				w.put(summariesOf(r.Accepted.Request).key(opening.N), summaryOf(r, opening.Time))
			}
		}
		if l.scope.noUsage {
			return nil
		}
		return w.holdAll(image)
	})
}

// summaryOf is as much of a summary as a checkpoint tells.
func summaryOf(r *state.RequestImage, now events.Time) *summary {
	s := &summary{Accepted: r.Progress.Born, Queue: r.Accepted.Queue, Submitted: &r.Progress.Submitted}
	if r.Progress.Granted > 0 {
		s.Started = &now // it says only that it had started, and is never shown
	}
	s.turnTo(r.Progress.Veto.Verdict, now)
	return s
}

func (w *writer) holdAll(image *state.Image) error {
	running := map[events.RequestID]int64{}
	for i := range image.Allocations {
		running[image.Allocations[i].Request]++
	}
	for i := range image.Requests {
		r := &image.Requests[i].Accepted
		if running[r.Request] == 0 {
			continue
		}
		grant := events.Grant{Request: r.Request, Queue: r.Queue, Resources: r.Resources}
		if err := w.hold(&grant, image.Header.Now, running[r.Request]); err != nil {
			return err
		}
	}
	w.putMeters()
	return nil
}

// trim hides at once all that lies before an opening, which the ledger has
// reached, and deletes some of it. If more is true, some is left for another call.
func (l *Ledger) trim(opening events.Moment) (more bool, err error) {
	err = l.write(func(w *writer) error {
		if opening.Seq > w.Opening.Seq {
			w.Opening = opening
		}
		var idle [][]byte
		for n := range w.between(wastes, 0, w.Opening.N) {
			if more = w.batch.Count() >= sweepKeys; more {
				break
			}
			var left waste
			if err := w.decode(&left); err != nil {
				return err
			}
			for _, key := range append(left.Keys, wastes.key(n)) {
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
		last, err := w.closed(seriesOf(key))
		if err != nil {
			return err
		}
		if bytes.Equal(last, key) {
			w.delete(key)
		}
	}
	return nil
}

func (r reader) notKept(format string, args ...any) error {
	return NotKept(r.Opening, format, args...)
}

// NotKept refuses what lies before the opening of a trimmed log, and says where that is.
func NotKept(opening events.Moment, format string, args ...any) error {
	return &events.Error{Code: events.CodeNotKept, Message: fmt.Sprintf(format, args...) + fmt.Sprintf(
		": the log is trimmed through decision %d, and is kept from decision %d and %s on", opening.N, opening.N+1, events.AtTime(opening.Time))}
}

// IsNotKept reports whether an error is such a refusal as [NotKept] makes.
func IsNotKept(err error) bool {
	refusal, ok := errors.AsType[*events.Error](err)
	return ok && refusal.Code == events.CodeNotKept
}
