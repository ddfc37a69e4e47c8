package projector

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

func (p *Projector) node(q *events.NodeQuery, asker string) (events.Reply, error) {
	name := cmp.Or(q.Node, asker)
	if name == "" {
		return nil, refuse(events.CodeInvalid, "node: a name is required")
	}
	reply, known := p.wholeNode(name)
	if !known {
		return nil, refuse(events.CodeNotFound, "there is no node %s", name)
	}
	var err error
	reply.Allocations, reply.Next, err = allocationPage{q, q.Page, q.Limit, asker}.of(reply.Allocations, jsonSize(reply.Node))
	if err != nil {
		return nil, err
	}
	return reply, nil
}

func (p *Projector) wholeNode(name string) (*events.NodeReply, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	node, allocations, known := p.state.Node(name)
	timeout := *p.state.Config().WithDefaults().NodeTimeout
	return &events.NodeReply{Moment: p.moment(), Node: node, NodeTimeout: timeout, Allocations: allocations}, known
}

func (p *Projector) request(q *events.RequestQuery, asker string) (events.Reply, error) {
	reply, known := p.wholeRequest(q.Request)
	if !known {
		return nil, noSuchRequest(q.Request)
	}
	if q.Dependents {
		reply.Dependents = events.DependentsOf(p.Dependents(q.Request))
	}
	var err error
	reply.Allocations, reply.Next, err = allocationPage{q, q.Page, q.Limit, asker}.of(reply.Allocations, jsonSize(reply.Request))
	if err != nil {
		return nil, err
	}
	return reply, nil
}

func (p *Projector) wholeRequest(id events.RequestID) (*events.RequestReply, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	request, allocations, known := p.state.Request(id)
	return &events.RequestReply{Moment: p.moment(), Request: request, Allocations: allocations}, known
}

// allocationPage selects one page of a node's or a request's allocations.
type allocationPage struct {
	query events.Query
	token string
	limit int
	asker string
}

// of cuts the page from all, which it sorts by id, and returns the next page's token. The rest of the reply takes spent bytes.
func (page allocationPage) of(all []events.AllocationView, spent int) ([]events.AllocationView, string, error) {
	after, err := pageStart[events.AllocationID](page.query, page.token)
	if err != nil {
		return nil, "", err
	}
	rest := slices.DeleteFunc(all, func(a events.AllocationView) bool { return compareIDs(a.Allocation, after) <= 0 })
	if len(rest) == 0 {
		return []events.AllocationView{}, "", nil
	}
	slices.SortFunc(rest, func(a, b events.AllocationView) int { return compareIDs(a.Allocation, b.Allocation) })
	for i := range rest {
		if !maySee(page.asker, &rest[i].Allocated) {
			rest[i].Payload = ""
		}
	}
	if n := rowsThatFit(rest, page.limit, spent); n < len(rest) {
		return rest[:n], pageToken(page.query, rest[n-1].Allocation), nil
	}
	return rest, "", nil
}

func compareIDs(a, b events.AllocationID) int {
	requestA, kA := a.Split()
	requestB, kB := b.Split()
	return cmp.Or(cmp.Compare(requestA, requestB), cmp.Compare(kA, kB))
}
