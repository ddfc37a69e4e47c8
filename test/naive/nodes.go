package naive

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/allot/allot/events"
)

type node struct {
	events.NodeDescription
	live    bool
	heard   events.Time
	lostAt  events.Time
	running []*allocation // oldest first

	// downSince counts only while it is down. lastOffered is its resources, unless it has withdrawn them.
	downSince   events.Time
	lastOffered events.Resources

	// These are since it last joined or was set aside. LastFirstFailure is of a request that had failed to start nowhere else.
	failedStarts []*failedStart
}

func (n *node) values(attribute string) []string {
	if attribute == events.HostAttribute {
		return []string{n.Node}
	}
	return n.Attributes[attribute]
}

// with returns a copy of the node that also runs some work.
func (n *node) with(work ...*allocation) *node {
	return &node{NodeDescription: n.NodeDescription, running: slices.Concat(n.running, work)}
}

// withMore is like with, for allocations of a request that each take the tightest devices.
func (n *node) withMore(r *request, allocations int) *node {
	for range allocations {
		n = n.with(&allocation{request: r, gpus: n.tightest(r.Resources[events.GPU])})
	}
	return n
}

// lacking returns a copy of the node from which some work has gone.
func (n *node) lacking(gone func(*allocation) bool) *node {
	return &node{NodeDescription: n.NodeDescription, running: slices.DeleteFunc(slices.Clone(n.running), gone)}
}

func (n *node) emptied() *node { return &node{NodeDescription: n.NodeDescription} }

// asNew is like emptied, with all its devices in service.
func (n *node) asNew() *node {
	return &node{NodeDescription: events.NodeDescription{Resources: n.Resources}}
}

// freeOnDevices returns what is left of each GPU. One that is out of service is full.
func (n *node) freeOnDevices() []amount {
	free := slices.Repeat([]amount{events.Unit}, n.devices())
	for _, x := range n.running {
		for _, device := range x.gpus {
			if device < len(free) {
				free[device] -= min(x.Resources[events.GPU], events.Unit)
			}
		}
	}
	for _, device := range n.closedGPUs() {
		free[device] = min(0, free[device])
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

// devicesFitting returns those that could take an ask or a whole device of it, the tightest first.
func (n *node) devicesFitting(ask amount) (fitting []int) {
	free := n.freeOnDevices()
	for device, left := range free {
		if left >= min(ask, events.Unit) {
			fitting = append(fitting, device)
		}
	}
	return sorted(fitting, func(x, y int) int { return cmp.Compare(free[x], free[y]) })
}

// tightest returns the devices for an ask, or as many of them as there are.
func (n *node) tightest(ask amount) []int {
	fitting := n.devicesFitting(ask)
	return fitting[:min(len(fitting), int(roundUp(ask, events.Unit)/events.Unit))]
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
		if a.uncommonResourcesWith(h.Resources) > events.MaxUncommonResources {
			return reject(events.CodeTooLarge, "")
		}
		a.describe(h)
	}
	n := a.findNode(a.sender)
	if n == nil || !n.live {
		return reject(events.CodeNotFound, "")
	}
	if health := tidyHealth(h.Unhealthy); health != nil && !reflect.DeepEqual(health, n.Unhealthy) {
		n.Unhealthy = health
		a.announce(n, "")
	}
	n.heard = a.now
	timeout := *a.config.NodeTimeout
	for _, x := range n.running {
		if h.Running != nil && timeout > 0 && !slices.Contains(h.Running, x.id) && x.started.Add(timeout) < a.now {
			a.end(x, ending{reason: events.ReleaseLost})
		}
	}
	return nil
}

func tidyHealth(u *events.Unhealthy) *events.Unhealthy {
	if u == nil {
		return nil
	}
	return &events.Unhealthy{Reason: events.TidyReason(u.Reason), GPUs: distinct(u.GPUs)}
}

// uncommonResourcesWith counts those that the cluster would have or use, if the sender had these.
func (a *Allocator) uncommonResourcesWith(resources events.Resources) int {
	all := maps.Clone(resources)
	for _, n := range a.liveNodes() {
		if n.Node != a.sender {
			maps.Copy(all, n.Resources)
		}
		maps.Copy(all, used(n.running))
	}
	for _, common := range []string{events.CPU, events.Memory, events.GPU, events.Disk} {
		delete(all, common)
	}
	return len(all)
}

func (a *Allocator) describe(h *events.Heartbeat) {
	n := a.findNode(a.sender)
	if n == nil {
		n = &node{NodeDescription: events.NodeDescription{Node: a.sender, Maintenance: events.ModeNone}, downSince: a.now}
		a.nodes = append(a.nodes, n)
		slices.SortFunc(a.nodes, func(x, y *node) int { return cmp.Compare(x.Node, y.Node) })
	}
	before := n.NodeDescription
	if !n.isDown() {
		n.downSince = a.now
	}
	if len(h.Resources) > 0 {
		n.lastOffered = h.Resources
	}
	n.Partition, n.Resources = cmp.Or(h.Partition, events.DefaultPartition), h.Resources
	n.Attributes, n.Unhealthy = events.Map[events.Values]{}, tidyHealth(h.Unhealthy)
	for name, values := range h.Attributes {
		if len(values) > 0 {
			n.Attributes[name] = distinct(values)
		}
	}
	if !n.live {
		n.live, n.SetAside = true, nil
		n.absolve()
		a.emit(&events.NodeJoined{NodeDescription: n.NodeDescription})
	} else if !reflect.DeepEqual(before, n.NodeDescription) {
		a.announce(n, "")
	}
}

func (a *Allocator) loseSilentNodes(tick *events.Tick) {
	timeout := *a.config.NodeTimeout
	for _, n := range a.liveNodes() {
		if tick.SpareNodes || tick.SpareAfter != 0 && tick.SpareAfter < a.now || timeout == 0 || a.now < n.heard.Add(timeout) {
			continue
		}
		for _, x := range n.running {
			a.end(x, ending{reason: events.ReleaseLost, nodeLost: true})
		}
		a.unreserve(a.claimsOn(n)...)
		if !n.isDown() {
			n.downSince = a.now
		}
		n.live, n.lostAt = false, a.now
		a.emit(&events.NodeLost{NodeDescription: n.NodeDescription})
	}
}

func (a *Allocator) forgetLostNodes() {
	for _, n := range sorted(a.nodes, func(x, y *node) int { return cmp.Compare(x.lostAt, y.lostAt) }) {
		if !n.live && n.Maintenance == events.ModeNone && len(n.Windows) == 0 && n.lostAt.Add(events.Duration(7*24*time.Hour)) <= a.now {
			a.nodes = without(a.nodes, n)
			a.emit(&events.NodeForgotten{Node: n.Node})
		}
	}
}
