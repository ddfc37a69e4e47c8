package api

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/allot/allot/events"
)

// capacity limits a pool's queries: how many may wait or run, how many may run, and how many may run for one asker.
type capacity struct {
	admitted, working, workingPerAsker int
}

// pool shares the workers for one kind of query fairly between askers. Turns alternate between the smallest
// waiting query and the next asker in rotation. A full pool evicts a query of the asker who has the most.
type pool struct {
	name string
	capacity

	mu      sync.Mutex
	tickets []*ticket // in the order of their arrival
	askers  map[string]*asker
	busy    int
	// turns counts each asker's turns in this round. A round ends when the rotation comes back to an asker.
	turns map[string]int
	// bySize says that the next turn is the smallest query's.
	bySize bool
}

type asker struct {
	name          string
	tickets, busy int
}

// ticket is a query's membership of a pool, from admit until leave.
type ticket struct {
	pool  *pool
	asker *asker
	size  int
	// ctx is cancelled if the query is evicted.
	ctx    context.Context
	cancel context.CancelCauseFunc

	waiting, busy bool
	turn          chan struct{} // closed once it is busy
}

func newPool(name string, c capacity) *pool {
	return &pool{name: name, capacity: c, askers: map[string]*asker{}, turns: map[string]int{}}
}

// admit returns a ticket, or an error if the pool is full. It never waits. The caller must call leave on the ticket.
func (p *pool) admit(ctx context.Context, name string, size int) (*ticket, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := &ticket{pool: p, asker: p.askers[name], size: size, turn: make(chan struct{})}
	if t.asker == nil {
		t.asker = &asker{name: name}
	}
	t.asker.tickets++
	if len(p.tickets) >= p.admitted {
		evicted := p.pickEvicted(t)
		if evicted == t {
			t.asker.tickets--
			return nil, p.full()
		}
		evicted.cancel(p.full())
		p.remove(evicted)
	}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	p.tickets, p.askers[name] = append(p.tickets, t), t.asker
	return t, nil
}

func (p *pool) full() error { return unavailable("too many %s queries are under way", p.name) }

// pickEvicted returns the largest waiting query of the asker with the most tickets, and the newest of equals.
func (p *pool) pickEvicted(newcomer *ticket) *ticket {
	evicted := newcomer
	for _, t := range slices.Backward(p.tickets) {
		if !t.busy && cmp.Or(cmp.Compare(t.asker.tickets, evicted.asker.tickets), cmp.Compare(t.size, evicted.size)) > 0 {
			evicted = t
		}
	}
	return evicted
}

func (p *pool) remove(t *ticket) {
	i := slices.Index(p.tickets, t)
	if i < 0 { // it was evicted
		return
	}
	p.tickets = slices.Delete(p.tickets, i, i+1)
	t.asker.tickets--
	if t.asker.tickets == 0 {
		delete(p.askers, t.asker.name)
	}
	if t.busy {
		p.busy--
		t.asker.busy--
	}
}

// giveTurn starts the next query, if one may start.
func (p *pool) giveTurn() {
	if p.busy == p.working {
		return
	}
	var next *ticket
	for _, t := range p.tickets {
		if t.waiting && t.asker.busy < p.workingPerAsker && (next == nil || p.goesBefore(t, next)) {
			next = t
		}
	}
	if next == nil {
		return
	}
	p.countTurn(next.asker.name)
	p.busy++
	next.asker.busy++
	next.waiting, next.busy = false, true
	close(next.turn)
}

func (p *pool) goesBefore(a, b *ticket) bool {
	turns, size := cmp.Compare(p.turns[a.asker.name], p.turns[b.asker.name]), cmp.Compare(a.size, b.size)
	if p.bySize {
		return cmp.Or(size, turns) < 0
	}
	return turns < 0
}

func (p *pool) countTurn(name string) {
	// Also end the round if new names keep coming, to bound the map.
	if !p.bySize && p.turns[name] > 0 || len(p.turns) >= 2*p.admitted {
		clear(p.turns)
	}
	p.turns[name]++
	p.bySize = !p.bySize
}

// awaitTurn waits until the query may run, or returns why it never will. ctx must derive from the ticket's context.
func (t *ticket) awaitTurn(ctx context.Context) error {
	t.pool.mu.Lock()
	t.waiting = true
	t.pool.giveTurn()
	t.pool.mu.Unlock()
	select {
	case <-t.turn:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func (t *ticket) leave() {
	t.cancel(nil)
	t.pool.mu.Lock()
	defer t.pool.mu.Unlock()
	t.pool.remove(t)
	t.pool.giveTurn()
}

// Each kind of query has its own pool, so that a flood of one kind delays no other. These pools serve several kinds.
const (
	// trialPool has dry runs, plans, searches for fixes and trials of more nodes.
	trialPool = events.QueryName("trial")
	// pastPool has all queries about the past, so that they displace no query about the present, and few rebuilt states exist at once.
	pastPool = events.QueryName("past")
	// largePool has the queries whose parameters are slow to decode, until they are decoded.
	largePool = events.QueryName("large")
	// viewPool has the dashboard's views of the present.
	viewPool = events.QueryName("dashboard")
)

const maxAdmitted = 2048

// capacityOf never lets one asker occupy all of a pool's workers.
func capacityOf(name events.QueryName) capacity {
	switch name {
	case trialPool, largePool: // a trial holds copies of the state, and takes a core
		return capacity{admitted: 64, working: 2, workingPerAsker: 1}
	case pastPool:
		return capacity{admitted: 64, working: 4, workingPerAsker: 1}
	case events.QueryDemand: // it too holds a copy
		return capacity{admitted: maxAdmitted, working: 2, workingPerAsker: 1}
	case events.QueryHistory, events.QueryUsage, events.QueryAllocations, viewPool:
		return capacity{admitted: maxAdmitted, working: 8, workingPerAsker: 2}
	}
	return capacity{admitted: maxAdmitted, working: 16, workingPerAsker: 8}
}

func poolOf(q events.Query) events.QueryName {
	if events.WhenOf(q) != "" {
		return pastPool
	}
	if why, ok := q.(*events.WhyQuery); ok && why.Fix || q.Name() == events.QueryPlan || q.Name() == events.QueryDryRun || q.Name() == events.QueryScale {
		return trialPool
	}
	if list, ok := q.(*events.RequestsQuery); ok && list.OfFinished() { // it may wait for the history to be built
		return events.QueryHistory
	}
	return q.Name()
}

// sizeOf estimates a query's cost, relative to others in its pool.
func sizeOf(q events.Query) int {
	if plan, ok := q.(*events.PlanQuery); ok {
		return plan.Size()
	}
	if q.Name() == events.QueryScale { // it may start all that waits
		return events.MaxCount
	}
	return 1
}

func (s *Service) pool(name events.QueryName) *pool {
	found, known := s.pools.Load(name)
	if !known {
		found, _ = s.pools.LoadOrStore(name, newPool(string(name), capacityOf(name)))
	}
	return found.(*pool)
}
