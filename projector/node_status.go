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
	state, _ := p.Clone()
	var nodes []NodeStatus
	for view := range state.Nodes("") {
		nodes = append(nodes, statusOf(state, view))
	}
	p.addOnsets(ctx, state, nodes)
	return nodes
}

// NodeStatus returns a node and its allocations, the oldest first and without their payloads.
func (p *Projector) NodeStatus(ctx context.Context, name string) (NodeStatus, []events.AllocationView, error) {
	state, _ := p.Clone()
	view, allocations, found := state.Node(name)
	if !found {
		return NodeStatus{}, nil, refuse(events.CodeNotFound, "there is no node %s", name)
	}
	for i := range allocations {
		allocations[i].Payload = ""
	}
	nodes := []NodeStatus{statusOf(state, view)}
	p.addOnsets(ctx, state, nodes)
	return nodes[0], allocations, nil
}

func statusOf(state *allocator.Allocator, view events.NodeView) NodeStatus {
	room, closed := state.Room(view.Node)
	return NodeStatus{NodeView: view, Room: room, ClosedGPUs: closed}
}

// addOnsets reads the log only if some node is in trouble. If the log cannot be read, the onsets stay unknown.
func (p *Projector) addOnsets(ctx context.Context, state *allocator.Allocator, nodes []NodeStatus) {
	var troubled []*NodeStatus
	for i := range nodes {
		if n := &nodes[i]; len(n.Overcommitted) > 0 || n.Maintenance != events.ModeNone || n.Unhealthy != nil || n.SetAside != nil {
			troubled = append(troubled, n)
		}
	}
	if len(troubled) == 0 {
		return
	}
	at := state.Position().N
	p.nodeLog.mu.Lock()
	defer p.nodeLog.mu.Unlock()
	if err := p.nodeLog.catchUp(ctx, p, at); err != nil {
		return
	}
	for _, n := range troubled {
		history := p.nodeLog.historyOf(n.NodeDescription, at)
		if len(history.changes) == 0 {
			continue
		}
		n.Since = history.onsets()
		if len(n.Overcommitted) > 0 {
			_, allocations, _ := state.Node(n.Node)
			n.Since.Overcommitted = history.overcommitted(allocations, state.Config().Calculator)
		}
	}
}
