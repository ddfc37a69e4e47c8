package naive

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/allot/allot/events"
)

type node struct {
	events.NodeDescription
	live    bool
	heard   events.Time
	running []*allocation // oldest first
}

func (n *node) values(attribute string) []string {
	if attribute == events.HostAttribute {
		return []string{n.Node}
	}
	return n.Attributes[attribute]
}

// freeOnDevices returns what is left of each GPU.
func (n *node) freeOnDevices() []amount {
	free := slices.Repeat([]amount{events.Unit}, int(n.Resources[events.GPU]/events.Unit))
	for _, x := range n.running {
		for _, device := range x.gpus {
			if device < len(free) {
				free[device] -= min(x.Resources[events.GPU], events.Unit)
			}
		}
	}
	return free
}

// room returns the largest ask of a resource that fits.
func (n *node) room(name string) amount {
	room := max(0, n.Resources[name]-usedOf(n.running, name))
	if name != events.GPU {
		return room
	}
	free := append(n.freeOnDevices(), 0)
	whole := filter(free, func(left amount) bool { return left == events.Unit })
	return min(room, max(amount(len(whole))*events.Unit, slices.Max(free)))
}

// devicesFor returns the tightest devices for an ask that fits.
func (n *node) devicesFor(ask amount) []int {
	free := n.freeOnDevices()
	var fitting []int
	for device, left := range free {
		if left >= min(ask, events.Unit) {
			fitting = append(fitting, device)
		}
	}
	slices.SortStableFunc(fitting, func(x, y int) int { return cmp.Compare(free[x], free[y]) })
	return fitting[:roundUp(ask, events.Unit)/events.Unit]
}

func (a *Allocator) findNode(name string) *node {
	if i := slices.IndexFunc(a.nodes, func(n *node) bool { return n.Node == name }); i >= 0 {
		return a.nodes[i]
	}
	return nil
}

func (a *Allocator) liveNodes() []*node { return filter(a.nodes, func(n *node) bool { return n.live }) }

func (a *Allocator) nodesOf(partition string) []*node {
	return filter(a.nodes, func(n *node) bool { return n.live && n.Partition == partition })
}

func (a *Allocator) heartbeat(h *events.Heartbeat) *events.Rejected {
	if h.Resources != nil {
		if a.resourceNamesWith(h.Resources) > events.MaxResourceNames {
			return reject(events.CodeTooLarge, "")
		}
		a.describe(h)
	}
	n := a.findNode(a.sender)
	if n == nil || !n.live {
		return reject(events.CodeNotFound, "")
	}
	n.heard = a.now
	timeout := *a.config.NodeTimeout
	for _, x := range n.running {
		if h.Running != nil && timeout > 0 && !slices.Contains(h.Running, x.id) && x.started.Add(timeout) < a.now {
			a.lose(x)
		}
	}
	return nil
}

// resourceNamesWith counts the resources that the cluster would have or use, if the sender had these.
func (a *Allocator) resourceNamesWith(resources events.Resources) int {
	all := maps.Clone(resources)
	for _, n := range a.liveNodes() {
		if n.Node != a.sender {
			maps.Copy(all, n.Resources)
		}
		maps.Copy(all, used(n.running))
	}
	return len(all)
}

func (a *Allocator) describe(h *events.Heartbeat) {
	n := a.findNode(a.sender)
	if n == nil {
		n = &node{NodeDescription: events.NodeDescription{Node: a.sender, Maintenance: events.ModeNone}}
		a.nodes = append(a.nodes, n)
		slices.SortFunc(a.nodes, func(x, y *node) int { return cmp.Compare(x.Node, y.Node) })
	}
	before := n.NodeDescription
	n.Partition, n.Resources = cmp.Or(h.Partition, events.DefaultPartition), h.Resources
	n.Attributes = events.Map[events.Values]{}
	for name, values := range h.Attributes {
		if len(values) > 0 {
			n.Attributes[name] = distinct(values)
		}
	}
	if !n.live {
		n.live = true
		a.emit(&events.NodeJoined{NodeDescription: n.NodeDescription})
	} else if !reflect.DeepEqual(before, n.NodeDescription) {
		a.emit(&events.NodeChanged{NodeDescription: n.NodeDescription})
	}
}

func (a *Allocator) lose(x *allocation) {
	a.release(x, events.ReleaseLost, 0)
	a.wrapUp(x.request)
}

func (a *Allocator) loseSilentNodes(tick *events.Tick) {
	timeout := *a.config.NodeTimeout
	for _, n := range a.liveNodes() {
		if tick.SpareNodes || timeout == 0 || a.now < n.heard.Add(timeout) {
			continue
		}
		for _, x := range n.running {
			a.lose(x)
		}
		n.live = false
		a.emit(&events.NodeLost{NodeDescription: n.NodeDescription})
	}
}

func (a *Allocator) maintain(m *events.Maintenance) *events.Rejected {
	switch n := a.findNode(m.Node); {
	case n == nil:
		return reject(events.CodeNotFound, "")
	case m.Mode == n.Maintenance:
		a.emit(&events.Duplicate{User: a.sender})
	case m.Mode != events.ModeRemove:
		n.Maintenance = m.Mode
		a.emit(&events.NodeChanged{NodeDescription: n.NodeDescription, By: a.sender})
	case len(n.running) > 0:
		return reject(events.CodeConflict, "")
	default:
		n.Maintenance, a.nodes = m.Mode, without(a.nodes, n)
		a.emit(&events.NodeLost{NodeDescription: n.NodeDescription, By: a.sender})
	}
	return nil
}
