package api

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// capacity is how many queries a lane takes in at once, how many of those it works on, and how many of those for one asker.
type capacity struct {
	admitted, working, workingForOne int
}

// lane shares the work on one kind of query between askers. Every other turn goes to the smallest query,
// and the rest go round the askers. A full lane makes room at the cost of whoever has most places.
type lane struct {
	name string
	capacity

	mu     sync.Mutex
	places []*place // in the order of their arrival
	askers map[string]*asker
	busy   int
	// turns counts each asker's in this round, which ends when someone would have a second.
	turns map[string]int
	// bySize says that the next turn is the smallest query's.
	bySize bool
}

// asker is someone who has places in a lane.
type asker struct {
	name         string
	places, busy int
}

// place is one query's, from when it is admitted until it leaves.
type place struct {
	lane  *lane
	asker *asker
	size  int
	// ctx ends if the query loses its place.
	ctx    context.Context
	cancel context.CancelCauseFunc

	waiting, busy bool
	turn          chan struct{} // closed once it is busy
}

func newLane(name string, c capacity) *lane {
	return &lane{name: name, capacity: c, askers: map[string]*asker{}, turns: map[string]int{}}
}

// admit takes a place for a query, which the caller must leave. It never waits.
func (l *lane) admit(ctx context.Context, name string, size int) (*place, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := &place{lane: l, asker: l.askers[name], size: size, turn: make(chan struct{})}
	if p.asker == nil {
		p.asker = &asker{name: name}
	}
	p.asker.places++
	if len(l.places) >= l.admitted {
		loser := l.leastDeserving(p)
		if loser == p {
			p.asker.places--
			return nil, l.full()
		}
		loser.cancel(l.full())
		l.remove(loser)
	}
	p.ctx, p.cancel = context.WithCancelCause(ctx)
	l.places, l.askers[name] = append(l.places, p), p.asker
	return p, nil
}

func (l *lane) full() error { return unavailable("too many %s queries are under way", l.name) }

// leastDeserving returns the largest query of the asker with most places, and the newest if they are alike.
func (l *lane) leastDeserving(newcomer *place) *place {
	loser := newcomer
	for _, p := range slices.Backward(l.places) {
		if !p.busy && cmp.Or(cmp.Compare(p.asker.places, loser.asker.places), cmp.Compare(p.size, loser.size)) > 0 {
			loser = p
		}
	}
	return loser
}

func (l *lane) remove(p *place) {
	i := slices.Index(l.places, p)
	if i < 0 { // it has lost its place already
		return
	}
	l.places = slices.Delete(l.places, i, i+1)
	if p.asker.places--; p.asker.places == 0 {
		delete(l.askers, p.asker.name)
	}
	if p.busy {
		l.busy--
		p.asker.busy--
	}
}

// giveTurn starts the next query, if one may start.
func (l *lane) giveTurn() {
	if l.busy == l.working {
		return
	}
	var next *place
	for _, p := range l.places {
		if p.waiting && p.asker.busy < l.workingForOne && (next == nil || l.goesBefore(p, next)) {
			next = p
		}
	}
	if next == nil {
		return
	}
	l.countTurn(next.asker.name)
	l.busy++
	next.asker.busy++
	next.waiting, next.busy = false, true
	close(next.turn)
}

func (l *lane) goesBefore(a, b *place) bool {
	turns, size := cmp.Compare(l.turns[a.asker.name], l.turns[b.asker.name]), cmp.Compare(a.size, b.size)
	if l.bySize {
		return cmp.Or(size, turns) < 0
	}
	return turns < 0
}

func (l *lane) countTurn(name string) {
	// The round is cut short if new names keep coming.
	if !l.bySize && l.turns[name] > 0 || len(l.turns) >= 2*l.admitted {
		clear(l.turns)
	}
	l.turns[name]++
	l.bySize = !l.bySize
}

// awaitTurn returns once the query may be worked on, or else says why it never will be. The context derives from the place's.
func (p *place) awaitTurn(ctx context.Context) error {
	p.lane.mu.Lock()
	p.waiting = true
	p.lane.giveTurn()
	p.lane.mu.Unlock()
	select {
	case <-p.turn:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func (p *place) leave() {
	p.cancel(nil)
	p.lane.mu.Lock()
	defer p.lane.mu.Unlock()
	p.lane.remove(p)
	p.lane.giveTurn()
}
