package projector

import "github.com/allot/allot/events"

func (p *Projector) inventory() events.Reply {
	p.mu.Lock()
	defer p.mu.Unlock()
	return &events.NodesReply{Moment: p.moment(), Nodes: []events.NodeView{}, Inventory: new(p.state.Inventory())}
}

// ConfigAndInventory returns the config in force, and the names of what the nodes have. Neither may be changed.
func (p *Projector) ConfigAndInventory() (*events.Config, events.Inventory) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state.Config(), p.state.Inventory()
}
