package ledger

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/allot/allot/events"
)

// Place is a decision's place in the log. It has the time too, so that a list can be entered at a time.
type Place struct {
	Time events.Time `json:"time"`
	N    uint64      `json:"n"`
}

// pastTheEnd comes after every place.
var pastTheEnd = Place{math.MaxInt64, math.MaxUint64}

func placeOf(d events.Decision) Place { return Place{d.Time, d.N} }

func (p Place) compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Time, other.Time), cmp.Compare(p.N, other.N))
}

// next also brings a place from a page token into range.
func (p Place) next() Place { return Place{max(p.Time, 0), p.N + 1} }

func (s series) keyAt(p Place) []byte {
	key := append(make([]byte, 0, len(s)+16), s...)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, uint64(p.Time)), p.N)
}

// list is a table of rows in the order of the log, with an index that has the places of the rows that have each term.
type list struct{ rows, index byte }

// term is something that rows are filtered by, such as one node.
type term struct {
	field field
	value string
}

type field string

const (
	appField       field = "a"
	labelField     field = "l"
	nodeField      field = "n"
	outcomeField   field = "o"
	partitionField field = "p"
	queueField     field = "q"
	requestField   field = "r"
	userField      field = "u"
)

// queueTerms has a term for a queue and for each queue above it, except the root, which would select every row.
func queueTerms(path string) (terms []term) {
	for end := len(path); end > len(events.RootQueue); end = strings.LastIndexByte(path[:end], '.') {
		terms = append(terms, term{queueField, path[:end]})
	}
	return terms
}

// filters has the terms that a query asks for. A term with no value is a filter that was not given.
func filters(queue string, others ...term) (terms []term) {
	if queue != events.RootQueue {
		others = append(others, term{queueField, queue})
	}
	for _, t := range others {
		if t.value != "" {
			terms = append(terms, t)
		}
	}
	return terms
}

func (l list) rowKey(p Place) []byte { return newSeries(l.rows).keyAt(p) }

func (l list) placesOf(t term) series { return newSeries(l.index, string(t.field), t.value) }

func (l list) indexKeys(p Place, terms []term) [][]byte {
	keys := make([][]byte, len(terms))
	for i, t := range terms {
		keys[i] = l.placesOf(t).keyAt(p)
	}
	return keys
}

// A seeker returns the first of its places that is not before a given one, or pastTheEnd. It is never asked to go back.
type seeker func(from Place) Place

// union has the places that any of the seekers has.
func union(seekers []seeker) seeker {
	return func(from Place) Place {
		first := pastTheEnd
		for _, seek := range seekers {
			if found := seek(from); found.compare(first) < 0 {
				first = found
			}
		}
		return first
	}
}

// search finds the rows of a list whose places are in all of some indexes. Each index skips ahead to where another has
// stopped, so a search costs about as many seeks as the shortest of them has entries.
type search struct {
	reader
	// before is where the search ends.
	before  Place
	seekers []seeker
	opened  []*pebble.Iterator
	err     error
}

// open returns an iterator over the keys of a series, from a place to the end of the search, or nil if there can be none.
func (s *search) open(of series, from Place) *pebble.Iterator {
	if s.err != nil || from.compare(s.before) >= 0 {
		return nil
	}
	bounds := &pebble.IterOptions{LowerBound: of.keyAt(from), UpperBound: of.keyAt(s.before)}
	var keys *pebble.Iterator
	if keys, s.err = s.keys.Clone(pebble.CloneOptions{IterOptions: bounds}); s.err == nil {
		s.opened = append(s.opened, keys)
	}
	return keys
}

// seekerOf has the places of some keys, except those that skip reports. Either may be nil: a seeker without keys has no places.
func (s *search) seekerOf(of series, keys *pebble.Iterator, skip func(*pebble.Iterator) bool) seeker {
	if keys == nil {
		return func(Place) Place { return pastTheEnd }
	}
	at := Place{Time: -1}
	return func(from Place) Place {
		if at.compare(from) >= 0 {
			return at
		}
		found := keys.SeekGE(of.keyAt(from))
		for found && skip != nil && skip(keys) {
			found = keys.Next()
		}
		at, s.err = pastTheEnd, cmp.Or(s.err, keys.Error())
		if found {
			at = Place{events.Time(numberOf(seriesOf(keys.Key()))), numberOf(keys.Key())}
		}
		return at
	}
}

// A visitor is given a row, or nil for a place that was examined in vain, so that it can bound a page's work. It returns false to stop.
type visitor[Row any] func(Place, *Row) bool

// find visits, in order, the rows from a place on that have all the terms, and that the search's own seekers have.
func find[Row any](s *search, l list, terms []term, from Place, visit visitor[Row]) (err error) {
	defer func() {
		for _, keys := range s.opened {
			err = errors.Join(err, keys.Close())
		}
	}()
	for _, t := range terms {
		s.seekers = append(s.seekers, s.seekerOf(l.placesOf(t), s.open(l.placesOf(t), from), nil))
	}
	rows := s.open(newSeries(l.rows), from)
	seekers := append(s.seekers, s.seekerOf(newSeries(l.rows), rows, nil))
	for {
		at := seekers[0](from)
		if at == pastTheEnd || s.err != nil {
			return s.err
		}
		var row *Row
		if from = agree(seekers[1:], at); from == at {
			row, from = new(Row), at.next()
			if err := (reader{keys: rows}).decode(row); err != nil {
				return err
			}
		}
		if !visit(at, row) {
			return s.err
		}
	}
}

// agree returns at if every seeker has it, and otherwise the later place to which one of them has gone on.
func agree(seekers []seeker, at Place) Place {
	for _, seek := range seekers {
		if found := seek(at); found != at {
			return found
		}
	}
	return at
}

func later(a, b Place) Place {
	if a.compare(b) < 0 {
		return b
	}
	return a
}

// endOf returns the place just after a moment.
func endOf(at events.Moment) Place { return Place{at.Time, at.N + 1} }
