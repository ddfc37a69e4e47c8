package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/allot/allot/events"
)

const (
	// mostCensuses is how many filters keep their counts.
	mostCensuses = 32
	// markEvery is the most places that are examined between a mark and a match that it leads to.
	markEvery = 256
)

// Filter selects requests by what both live and finished ones have. An empty field selects all.
type Filter struct {
	// Text is in lower case, and is part of the request's id or of its queue's path, in any case.
	Text string
	User string
	// Queue is a full path.
	Queue   string
	Labels  events.Map[string]
	Outcome events.Outcome
}

// HasText reports whether a request passes the filter's Text. It leaves out the root, which is part of every path.
func (f *Filter) HasText(id events.RequestID, queue string) bool {
	const root = events.RootQueue + "."
	return f.Text == "" || strings.Contains(strings.ToLower(string(id)), f.Text) ||
		strings.Contains(strings.ToLower(strings.TrimPrefix(queue, root)), strings.TrimPrefix(f.Text, root))
}

// A census numbers the finished requests that pass a filter, from 0. The list only grows at its end, so each row is
// counted once, however often the total is asked for. Marks lead to a row by its number. A trim starts a new census.
type census struct {
	key    string
	filter Filter

	mu sync.Mutex
	// count is how many rows have passed before next, the first place that has not been examined.
	count int
	next  Place
	marks []mark
	// sinceMark counts the places that were examined after the last mark.
	sinceMark int
}

// mark is a row that passed, and its number.
type mark struct {
	place  Place
	number int
}

// censuses has the most recently used last.
type censuses struct {
	mu     sync.Mutex
	recent []*census
}

func (all *censuses) of(filter Filter, opening events.Moment) *census {
	all.mu.Lock()
	defer all.mu.Unlock()
	c := &census{key: fmt.Sprintf("%d %q", opening.N, filter), filter: filter, next: endOf(opening)}
	if i := slices.IndexFunc(all.recent, func(other *census) bool { return other.key == c.key }); i >= 0 {
		c = all.recent[i]
		all.recent = slices.Delete(all.recent, i, i+1)
	}
	all.recent = append(slices.Delete(all.recent, 0, max(0, len(all.recent)+1-mostCensuses)), c)
	return c
}

func (all *censuses) forget() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.recent = nil
}

// finishedHead is the start of a [finished] row, which is much quicker to decode than all of it.
type finishedHead struct {
	id    events.RequestID
	queue string
}

// DecodeMsgpack implements [msgpack.CustomDecoder].
func (h *finishedHead) DecodeMsgpack(d *msgpack.Decoder) error {
	firstOfArray := func() (string, error) {
		if _, err := d.DecodeArrayLen(); err != nil {
			return "", err
		}
		return d.DecodeString()
	}
	id, idErr := firstOfArray()
	queue, queueErr := firstOfArray()
	*h = finishedHead{events.RequestID(id), queue}
	return cmp.Or(idErr, queueErr)
}

// examine visits the places from one up to another, and says of each whether its row passes.
func (c *census) examine(r reader, from, before Place, visit func(at Place, passes bool) bool) error {
	f := &c.filter
	terms := filters(f.Queue, append(labelTerms(f.Labels), term{userField, f.User}, term{outcomeField, string(f.Outcome)})...)
	return find(&search{reader: r, before: before}, finishes, terms, from, func(at Place, row *finishedHead) bool {
		return visit(at, row != nil && f.HasText(row.id, row.queue))
	})
}

// extend counts on up to a place. If the context ends first, it keeps what it has counted.
func (c *census) extend(ctx context.Context, r reader, before Place) (done bool, err error) {
	done = true
	err = c.examine(r, c.next, before, func(at Place, passes bool) bool {
		c.next, c.sinceMark = at.next(), c.sinceMark+1
		if passes {
			if c.count == 0 || c.sinceMark >= markEvery {
				c.marks, c.sinceMark = append(c.marks, mark{at, c.count}), 0
			}
			c.count++
		}
		done = ctx.Err() == nil
		return done
	})
	if done && err == nil {
		c.next = later(c.next, before)
	}
	return done, err
}

// placesAfter returns the places of the rows that a mark leads to: its own, and those before the next mark.
func (c *census) placesAfter(r reader, i int) (places []Place, err error) {
	end := c.count
	if i+1 < len(c.marks) {
		end = c.marks[i+1].number
	}
	err = c.examine(r, c.marks[i].place, c.next, func(at Place, passes bool) bool {
		if passes {
			places = append(places, at)
		}
		return c.marks[i].number+len(places) < end
	})
	return places, err
}

// countBefore counts the rows before a place, up to which the census has been extended.
func (c *census) countBefore(r reader, before Place) (int, error) {
	i := sort.Search(len(c.marks), func(i int) bool { return c.marks[i].place.compare(before) >= 0 }) - 1
	if i < 0 {
		return 0, nil
	}
	places, err := c.placesAfter(r, i)
	n, _ := slices.BinarySearchFunc(places, before, Place.compare)
	return c.marks[i].number + n, err
}

// places returns the places of the rows with numbers from one up to another.
func (c *census) places(r reader, from, to int) (places []Place, err error) {
	first := sort.Search(len(c.marks), func(i int) bool { return c.marks[i].number > from }) - 1
	for i := max(first, 0); i < len(c.marks) && c.marks[i].number < to; i++ {
		found, err := c.placesAfter(r, i)
		if err != nil {
			return nil, err
		}
		for k, place := range found {
			if number := c.marks[i].number + k; from <= number && number < to {
				places = append(places, place)
			}
		}
	}
	return places, nil
}

// withCensus calls use with a filter's census, and the number of its rows that had finished by a moment.
func (l *Ledger) withCensus(ctx context.Context, at events.Moment, filter Filter, use func(r reader, c *census, total int) error) error {
	done := true
	err := l.read(ctx, at, func(r reader) (err error) {
		c := l.censuses.of(filter, r.Opening)
		c.mu.Lock()
		defer c.mu.Unlock()
		if done, err = c.extend(ctx, r, endOf(at)); !done || err != nil {
			return err
		}
		total, err := c.countBefore(r, endOf(at))
		if err != nil {
			return err
		}
		return use(r, c, total)
	})
	if err == nil && !done { // not from within read, which takes any error for damage
		return unavailable("the finished requests are still being counted")
	}
	return err
}
