package web

import (
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// The most cells of a map: in a row of a list, and on a request's page.
const stripCells, pageCells = 25, 250

// indexState is what has become of one index of an array.
type indexState uint8

const (
	indexDone indexState = iota
	indexFailed
	indexRunning
	indexWaiting
	indexStopped // it was cancelled, dropped or skipped
	indexEnded   // it is done or stopped: only the counts of those are kept
	indexStates
)

// indexCounts is in the order of the states, which indexes.js repeats.
type indexCounts [indexStates]int

// indexMap is an array's indexes in order, folded so that each cell stands for PerCell of them.
type indexMap struct {
	// Counts is exact, and so has none that is only known to have ended.
	Counts  indexCounts `json:"counts"`
	PerCell int         `json:"per_cell"`
	Cells   []indexCell `json:"cells"`
	// Failed and Running list the first few such indexes. Only a request's own page has them.
	Failed  string `json:"failed,omitempty"`
	Running string `json:"running,omitempty"`
}

type indexCell struct {
	First  int         `json:"first"`
	Last   int         `json:"last"`
	Counts indexCounts `json:"counts"`
}

type indexesReply struct {
	Map *indexMap `json:"map,omitempty"`
}

// indexesView maps the indexes of the request `id`, if it is an array.
func indexesView(ctx context.Context, scene Scene) (indexesReply, error) {
	r, err := scene.Projector.Detail(ctx, events.RequestID(scene.Params.Get("id")))
	if r == nil {
		return indexesReply{}, err
	}
	m := mapIndexes(r, pageCells)
	if m != nil {
		var running events.Indexes
		for _, index := range slices.Sorted(slices.Values(r.RunningIndexes)) {
			running.Append(index)
		}
		m.Failed, m.Running = firstRanges(r.Tally.FailedIndexes), firstRanges(running.String())
	}
	return indexesReply{m}, nil
}

func firstRanges(list string) string {
	const most = 40
	ranges := strings.SplitN(list, ",", most+1)
	if len(ranges) > most {
		ranges[most] = "…"
	}
	return strings.Join(ranges, ", ")
}

// mapIndexes returns nil for a request that is no array.
func mapIndexes(r *allocator.RequestDetail, mostCells int) *indexMap {
	if r.Tally == nil || r.Gang {
		return nil
	}
	a := newArray(r)
	m := &indexMap{PerCell: roundUp((len(a.states) + mostCells - 1) / mostCells)}
	m.Counts = indexCounts{indexDone: r.Tally.Done, indexFailed: r.Tally.Failed, indexRunning: r.Running, indexWaiting: r.Pending}
	m.Counts[indexStopped] = max(0, len(a.states)-r.Tally.Done-r.Tally.Failed-r.Running-r.Pending)
	for from := 0; from < len(a.states); from += m.PerCell {
		to := min(from+m.PerCell, len(a.states))
		cell := indexCell{First: a.indexAt(from), Last: a.indexAt(to - 1)}
		for _, state := range a.states[from:to] {
			cell.Counts[state]++
		}
		m.Cells = append(m.Cells, cell)
	}
	return m
}

// roundUp returns the first of 1, 2, 5, 10, 20, 50 and so on that is at least n.
func roundUp(n int) int {
	for power := 1; ; power *= 10 {
		for _, round := range [...]int{power, 2 * power, 5 * power} {
			if round >= n {
				return round
			}
		}
	}
}

// array has the state of each index, the lowest first.
type array struct {
	// listed is empty if the indexes count from 0.
	listed events.Indexes
	states []indexState
}

// newArray relies on indexes starting in order. One that has begun, and is not known to be anything else, has ended without failing.
func newArray(r *allocator.RequestDetail) array {
	a := array{listed: indexesOf(r.Indexes), states: make([]indexState, max(r.Tally.Count, r.Begun))}
	ended := indexEnded
	switch r.Tally.Done {
	case 0:
		ended = indexStopped
	case r.Begun - r.Tally.Failed - r.Running - len(r.PutBackIndexes):
		ended = indexDone
	}
	waiting := r.Pending - min(r.Pending, len(r.PutBackIndexes))
	for i := range a.states {
		switch {
		case i < r.Begun:
			a.states[i] = ended
		case i < r.Begun+waiting:
			a.states[i] = indexWaiting
		default:
			a.states[i] = indexStopped
		}
	}
	for i, index := range r.PutBackIndexes {
		if i < r.Pending {
			a.set(index, indexWaiting)
		} else {
			a.set(index, indexStopped)
		}
	}
	for _, index := range r.RunningIndexes {
		a.set(index, indexRunning)
	}
	for index := range indexesOf(r.Tally.FailedIndexes).All() {
		a.set(index, indexFailed)
	}
	return a
}

// indexesOf reads a list that the allocator has written. Only an empty one is refused, and gives the empty set.
func indexesOf(list string) events.Indexes {
	set, _ := events.ParseIndexes(list)
	return set
}

func (a array) indexAt(i int) int {
	if a.listed.Len() == 0 {
		return i
	}
	return a.listed.At(i)
}

func (a array) set(index int, state indexState) {
	if i := sort.Search(len(a.states), func(i int) bool { return a.indexAt(i) >= index }); i < len(a.states) {
		a.states[i] = state
	}
}
