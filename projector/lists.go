package projector

import (
	"iter"

	"github.com/allot/allot/events"
)

func (p *Projector) nodes(q *events.NodesQuery) (events.Reply, error) {
	if q.Inventory {
		return p.inventory(), nil
	}
	after, err := pageStart[string](q, q.Page)
	if err != nil {
		return nil, err
	}
	page, at := p.scanNodes(q, after)
	page.cutToSize()
	return &events.NodesReply{Moment: at, Nodes: page.rows, Next: page.next(q)}, nil
}

func (p *Projector) scanNodes(q *events.NodesQuery, after string) (scanned[string, events.NodeView], events.Moment) {
	p.mu.Lock()
	defer p.mu.Unlock()
	byName := func(yield func(string, events.NodeView) bool) {
		p.state.Nodes(after)(func(node events.NodeView) bool { return yield(node.Node, node) })
	}
	return scan(byName, q.Limit, func(node *events.NodeView) bool {
		return (q.All || !node.Lost) && passes(q.Partition, node.Partition)
	}), p.moment()
}

func (p *Projector) requests(q *events.RequestsQuery, asker string) (events.Reply, error) {
	after, err := pageStart[uint64](q, q.Page)
	if err != nil {
		return nil, err
	}
	payloads := map[events.RequestID]string{}
	page, at, err := p.scanRequests(q, after, func(id events.RequestID) {
		if payload := p.ownPayload(asker, id); payload != "" {
			payloads[id] = payload
		}
	})
	if err != nil {
		return nil, err
	}
	addCommands(&page, payloads)
	return &events.RequestsReply{Moment: at, Requests: page.rows, Next: page.next(q)}, nil
}

// scanRequests calls found with each request of the page, while it holds the lock.
func (p *Projector) scanRequests(q *events.RequestsQuery, after uint64, found func(events.RequestID)) (page scanned[uint64, events.RequestView], at events.Moment, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	under, err := p.subtree(q.Queue)
	if err != nil {
		return page, at, err
	}
	page = scan(p.state.Requests(after), q.Limit, func(r *events.RequestView) bool { return under(r.Queue) && selects(q, r) })
	for i := range page.rows {
		found(page.rows[i].Request)
	}
	return page, p.moment(), nil
}

// selects applies a query's filters to a live request, other than its queue.
func selects(q *events.RequestsQuery, r *events.RequestView) bool {
	return passes(q.User, r.Request.User()) && passes(q.App, r.App) && passes(q.Partition, r.Partition) &&
		passes(q.State, r.State) && passes(q.Verdict, r.Verdict) && hasLabels(r.Labels, q.Labels)
}

func hasLabels(labels, wanted events.Map[string]) bool {
	for key, value := range wanted {
		if got, has := labels[key]; !has || got != value {
			return false
		}
	}
	return true
}

// Waiting yields the requests that wait. It releases the lock between pages, so a long list does not block Apply.
func (p *Projector) Waiting() iter.Seq[events.RequestView] {
	return func(yield func(events.RequestView) bool) {
		page := scanned[uint64, events.RequestView]{more: true}
		for page.more {
			page, _, _ = p.scanRequests(&events.RequestsQuery{State: events.PhaseWaiting}, page.last, func(events.RequestID) {}) // only a queue's name can be refused
			for _, request := range page.rows {
				if !yield(request) {
					return
				}
			}
		}
	}
}
