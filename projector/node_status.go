package projector

import (
	"context"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// NodeStatus is a node, with its room and the times at which its troubles began.
type NodeStatus struct {
	events.NodeView
	// Room and ClosedGPUs are as [allocator.Allocator.Room] returns them.
	Room       events.Resources
	ClosedGPUs []int
	Since      Onsets

	overcommittedBy []events.AllocationView
}

// Onsets has the start of each trouble that a node has, other than those whose start is in its view.
type Onsets struct{ Maintenance, Unhealthy, SetAside, Overcommitted Onset }

// Onset is when something began. It is zero if that is unknown.
type Onset struct {
	Time events.Time `json:"time,omitempty"`
	// OrEarlier is true if it was so at that time, and what came before is not known.
	OrEarlier bool `json:"or_earlier,omitempty"`
}

// NodeStatuses returns every node, lost ones too, by name.
func (p *Projector) NodeStatuses(ctx context.Context) []NodeStatus {
	var nodes []NodeStatus
	p.mu.Lock()
	for view := range p.state.Nodes("") {
		nodes = append(nodes, statusOf(p.state, view))
	}
	at, calculator := p.state.Position().N, p.state.Config().Calculator
	p.mu.Unlock()

	p.addOnsets(ctx, nodes, at, calculator)
	return nodes
}

// NodeStatus returns a node and its allocations, the oldest first and without their payloads.
func (p *Projector) NodeStatus(ctx context.Context, name string) (NodeStatus, []events.AllocationView, error) {
	p.mu.Lock()
	view, allocations, found := p.state.Node(name)
	if !found {
		p.mu.Unlock()
		return NodeStatus{}, nil, refuse(events.CodeNotFound, "there is no node %s", name)
	}
	nodes := []NodeStatus{statusOf(p.state, view)}
	at, calculator := p.state.Position().N, p.state.Config().Calculator
	p.mu.Unlock()

	for i := range allocations {
		allocations[i].Payload = ""
	}
	p.addOnsets(ctx, nodes, at, calculator)
	return nodes[0], allocations, nil
}

func statusOf(state *allocator.Allocator, view events.NodeView) NodeStatus {
	status := NodeStatus{NodeView: view}
	status.Room, status.ClosedGPUs = state.Room(view.Node)
	if len(view.Overcommitted) > 0 {
		_, status.overcommittedBy, _ = state.Node(view.Node)
	}
	return status
}

func (p *Projector) addOnsets(ctx context.Context, nodes []NodeStatus, at uint64, calculator events.Calculator) {
	var troubled []*events.NodeDescription
	for i := range nodes {
		if n := &nodes[i]; len(n.Overcommitted) > 0 || isClosed(&n.NodeDescription) {
			troubled = append(troubled, &n.NodeDescription)
		}
	}
	histories := p.nodeLog.historiesOf(ctx, p, troubled, at)
	for i := range nodes {
		n := &nodes[i]
		if history, known := histories[n.Node]; known {
			n.Since = history.onsets()
			if len(n.Overcommitted) > 0 {
				n.Since.Overcommitted = history.overcommitted(n.overcommittedBy, calculator)
			}
		}
	}
}

func isClosed(d *events.NodeDescription) bool {
	return d.Maintenance != events.ModeNone || d.Unhealthy != nil || d.SetAside != nil
}
