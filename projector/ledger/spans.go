package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/allot/allot/events"
)

// Span is an allocation that has ended, with the amount of one of its resources.
type Span struct {
	Allocation  events.AllocationID
	Queue, Node string
	Amount      events.Quantity
	Started     events.Time
	events.AllocationEnd
}

// SpansQuery selects spans as an [events.AllocationsQuery] would. Queue must be a full path.
type SpansQuery struct {
	Since             events.Time
	Resource          string
	Node, Queue, User string
	Request           events.RequestID
}

// Spans visits the allocations that ended from a time up to a moment, in the order that they started. It is several times as
// fast as [Ledger.Allocations], for a caller that reads a whole period. It stops if visit returns false.
func (l *Ledger) Spans(ctx context.Context, at events.Moment, q SpansQuery, visit func(*Span) bool) error {
	err := l.read(ctx, at, func(r reader) error {
		s, since := &search{reader: r, before: endOf(at)}, max(q.Since, r.Opening.Time)
		s.seekers = append(s.seekers, s.mayEndSince(since))
		decoder := newSpanDecoder(q.Resource)
		terms := filters(q.Queue, term{nodeField, q.Node}, term{userField, q.User}, term{requestField, string(q.Request)})
		return s.sweep(ctx, allocations, terms, func(start Place, row []byte) (bool, error) {
			span, endN, err := decoder.decode(row)
			if err != nil || endN <= r.Opening.N || endN > at.N || span.Ended < since {
				return true, err
			}
			span.Started = start.Time
			return visit(span), nil
		})
	})
	if err == nil && ctx.Err() != nil {
		err = unavailable("the allocations of this period could not be read in time")
	}
	return err
}

// mayEndSince has every place from a time on, and before it those of the allocations that ended at that time or later.
func (s *search) mayEndSince(since events.Time) seeker {
	first := Place{Time: since}
	older := s.runningSince(since, Place{})
	return func(from Place) Place {
		if from.Time >= since {
			return from
		}
		if found := older(from); found.Time < since {
			return found
		}
		return first
	}
}

// sweep is like [find], but steps from one row to the next where it can, and leaves them encoded. It stops early if the context is done.
func (s *search) sweep(ctx context.Context, l list, terms []term, visit func(Place, []byte) (more bool, err error)) (err error) {
	defer func() {
		for _, keys := range s.opened {
			err = errors.Join(err, keys.Close())
		}
	}()
	for _, t := range terms {
		s.seekers = append(s.seekers, s.seekerOf(l.placesOf(t), s.open(l.placesOf(t), Place{}), nil))
	}
	rows := s.open(newSeries(l.rows), Place{})
	for ok := rows != nil && rows.First(); ok && ctx.Err() == nil; {
		at := Place{events.Time(numberOf(seriesOf(rows.Key()))), numberOf(rows.Key())}
		if next := agree(s.seekers, at); next != at {
			ok = rows.SeekGE(l.rowKey(next))
			continue
		}
		row, err := rows.ValueAndErr()
		if err != nil {
			return err
		}
		if more, err := visit(at, row); !more || err != nil {
			return err
		}
		ok = rows.Next()
	}
	return s.err
}

// spanDecoder reads the fields of an [allocation] in their order, with no reflection and no map. It keeps its first error.
type spanDecoder struct {
	resource string
	// row is a copy of what unread has, so that all its strings share one allocation.
	row    string
	unread bytes.Reader
	fields *msgpack.Decoder
	span   Span
	err    error
}

func newSpanDecoder(resource string) *spanDecoder {
	d := &spanDecoder{resource: resource}
	d.fields = msgpack.NewDecoder(&d.unread)
	return d
}

// decode returns a span that is valid until the next call, and the decision that ended it, or 0.
func (d *spanDecoder) decode(row []byte) (span *Span, endN uint64, err error) {
	d.row = string(row)
	d.unread.Reset(row)
	keep(d, d.fields.DecodeArrayLen)
	d.span = Span{Allocation: events.AllocationID(d.text()), Queue: d.text(), Node: d.text()}
	for n := keep(d, d.fields.DecodeMapLen); n > 0 && d.err == nil; n-- {
		if name, amount := d.text(), keep(d, d.fields.DecodeInt64); name == d.resource {
			d.span.Amount = events.Quantity(amount)
		}
	}
	d.err = cmp.Or(d.err, d.fields.Skip()) // the GPUs
	endN = keep(d, d.fields.DecodeUint64)
	d.span.AllocationEnd = events.AllocationEnd{
		Ended: events.Time(keep(d, d.fields.DecodeInt64)), Reason: events.ReleaseReason(d.text()),
		ExitCode: keep(d, d.fields.DecodeInt), Overran: keep(d, d.fields.DecodeBool),
	}
	return &d.span, endN, d.err
}

func (d *spanDecoder) text() string {
	n := max(0, keep(d, d.fields.DecodeBytesLen))
	rest := d.row[len(d.row)-d.unread.Len():]
	if n > len(rest) {
		d.err = cmp.Or(d.err, io.ErrUnexpectedEOF)
		return ""
	}
	_, _ = d.unread.Seek(int64(n), io.SeekCurrent) // it fails only before the start
	return rest[:n]
}

// keep reads a field, and keeps its error if that is the first.
func keep[T any](d *spanDecoder, read func() (T, error)) T {
	value, err := read()
	if d.err == nil {
		d.err = err
	}
	return value
}
