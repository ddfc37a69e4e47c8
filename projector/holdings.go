package projector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
	"github.com/allot/allot/projector/timeline"
)

// HoldingsQuery asks who held which nodes from Since up to Now, and who is expected to until Until.
type HoldingsQuery struct {
	ledger.SpansQuery
	Now, Until events.Time
	// Patience is how long waiting work may be forecast for. With 0 it is not.
	Patience time.Duration
	// MostEnded bounds the time and memory that it takes. If more allocations than this have ended, the answer is [ErrTooManyEnded].
	MostEnded int
}

// ErrTooManyEnded says that a [HoldingsQuery] needs a shorter period, or a filter.
var ErrTooManyEnded = errors.New("too many allocations ended in this period")

// Holdings answers a [HoldingsQuery].
type Holdings struct {
	// Nodes has each node that the query selects, in no fixed order. With a user, a queue or a request, those are the nodes that it holds.
	Nodes []*timeline.Node
	// Waiting is true if there is anything to forecast. Forecast is how far ahead that was done, or 0.
	Waiting  bool
	Forecast events.Time
}

// Holdings reads ended work from the ledger, and all else from the state.
func (p *Projector) Holdings(ctx context.Context, q HoldingsQuery) (*Holdings, error) {
	if p.ledger == nil {
		return nil, refuse(events.CodeUnsupported, "past allocations are not kept here")
	}
	q.Queue, _ = p.pathOf(q.Queue)
	holds, found := holdsByNode{q.SpansQuery, map[string]*timeline.Node{}}, new(Holdings)
	at, clone := p.presentHolds(q, holds, found)
	ended := 0
	err := p.ledger.Spans(ctx, at, q.SpansQuery, func(span *ledger.Span) bool {
		holds.addEnded(span)
		ended++
		return ended <= q.MostEnded
	})
	if err != nil {
		return nil, err
	}
	if ended > q.MostEnded {
		return nil, ErrTooManyEnded
	}
	if clone != nil {
		ctx, cancel := context.WithTimeout(ctx, q.Patience)
		defer cancel()
		clone.MoveClock(q.Now)
		course := clone.Future().Course(q.Resource, q.Until, func() bool { return ctx.Err() != nil })
		holds.follow(course)
		found.Forecast = course.Reached
	}
	found.Nodes = holds.selected()
	p.backdate(ctx, found.Nodes, at.N)
	return found, nil
}

// presentHolds adds what the state has. It returns a clone only if there is a forecast to make, since that costs more than the rest.
func (p *Projector) presentHolds(q HoldingsQuery, holds holdsByNode, found *Holdings) (at events.Moment, clone *allocator.Allocator) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for d := range p.state.Descriptions() {
		if passes(q.Node, d.Node) {
			holds.nodes[d.Node] = &timeline.Node{Name: d.Node, Description: d, Capacity: d.Resources[q.Resource]}
		}
	}
	p.state.Holds(q.Now, q.Resource, holds.add)
	if found.Waiting = p.state.HasWaiting(); found.Waiting && q.Patience > 0 {
		clone = p.state.Clone()
	}
	return p.moment(), clone
}

// backdate gives closures the starts that only the log knows, as of decision n.
func (p *Projector) backdate(ctx context.Context, nodes []*timeline.Node, n uint64) {
	var closed []*events.NodeDescription
	for _, node := range nodes {
		if node.Description != nil && isClosed(node.Description) {
			closed = append(closed, node.Description)
		}
	}
	histories := p.nodeLog.historiesOf(ctx, p, closed, n)
	for _, node := range nodes {
		history, known := histories[node.Name]
		if !known {
			continue
		}
		since := history.onsets()
		onsets := map[allocator.HoldKind]Onset{
			allocator.HoldMaintenance: since.Maintenance, allocator.HoldUnhealthy: since.Unhealthy, allocator.HoldSetAside: since.SetAside,
		}
		for i, hold := range node.Holds {
			if onset := onsets[hold.Kind]; hold.OrEarlier && onset.Time != 0 {
				node.Holds[i].From, node.Holds[i].OrEarlier = onset.Time, onset.OrEarlier
			}
		}
	}
}

// holdsByNode collects the holds that a query selects.
type holdsByNode struct {
	ledger.SpansQuery
	nodes map[string]*timeline.Node
}

func (h holdsByNode) addEnded(span *ledger.Span) {
	request, _ := span.Allocation.Split()
	hold := allocator.Hold{
		Kind: allocator.HoldEnded, Node: span.Node, Request: request, Queue: span.Queue, Amount: span.Amount, From: span.Started, Until: span.Ended,
	}
	switch {
	case span.Reason == events.ReleaseLost:
		hold.Kind = allocator.HoldLost
	case span.Overran || span.Reason == events.ReleaseCompleted && span.ExitCode != 0:
		hold.Kind = allocator.HoldFailed
	case span.Reason == events.ReleasePreempted:
		hold.Kind = allocator.HoldPreempted
	}
	h.add(hold)
}

func (h holdsByNode) add(hold allocator.Hold) {
	if !h.selects(&hold) {
		return
	}
	n := h.nodes[hold.Node]
	if n == nil { // it has been removed
		n = &timeline.Node{Name: hold.Node}
		h.nodes[hold.Node] = n
	}
	n.Holds = append(n.Holds, hold)
}

// selects is true of whatever closes a node, since that concerns everyone.
func (h holdsByNode) selects(hold *allocator.Hold) bool {
	if !passes(h.Node, hold.Node) {
		return false
	}
	return hold.Request == "" || passes(h.Request, hold.Request) && isUnder(h.Queue, hold.Queue) && (h.User == "" || h.User == hold.Request.User())
}

// follow adds a forecast's starts, and ends the running work when it does.
func (h holdsByNode) follow(course allocator.Course) {
	for _, n := range h.nodes {
		for i := range n.Holds {
			if hold := &n.Holds[i]; hold.Kind == allocator.HoldRunning {
				hold.Until = cmp.Or(course.Ends[hold.Request.Allocation(hold.Number)], hold.Until)
			}
		}
	}
	for _, start := range course.Starts {
		h.add(start)
	}
}

func (h holdsByNode) selected() (nodes []*timeline.Node) {
	all := h.Node != "" || h.User == "" && h.Request == "" && h.Queue == events.RootQueue
	for _, n := range h.nodes {
		if all || slices.ContainsFunc(n.Holds, func(hold allocator.Hold) bool { return hold.Request != "" }) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
