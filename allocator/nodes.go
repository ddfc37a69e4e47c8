package allocator

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostInCluster bounds what the cluster has and uses of one resource, so that no sum can overflow.
const mostInCluster = 1 << 62

func (a *Allocator) heartbeat(h *events.Heartbeat) *events.Error {
	name := a.step.sender
	if h.Resources != nil {
		if err := a.describe(name, h); err != nil {
			return err
		}
	}
	n := a.s.Node(a.s.FindNode(name))
	if !n.Live {
		return refusal(events.CodeNotFound, "", "the node %s is unknown, or was lost; send a heartbeat with its resources", name)
	}
	if h.Unhealthy != nil {
		a.noteHealth(n, tidyHealth(h.Unhealthy))
	}
	a.s.Heard(name)
	if h.Running != nil {
		a.loseUnlisted(n, h.Running)
	}
	return nil
}

// describe records a node's resources, attributes, partition and health, if they are new.
func (a *Allocator) describe(name string, h *events.Heartbeat) *events.Error {
	n := a.s.Node(a.s.FindNode(name))
	described := events.NodeDescription{Node: name, Maintenance: events.ModeNone}
	if n.NodeDescription != nil {
		described = *n.NodeDescription
	}
	described.Partition, described.Resources = cmp.Or(h.Partition, events.DefaultPartition), h.Resources
	described.Attributes, described.Unhealthy = tidyAttributes(h.Attributes), tidyHealth(h.Unhealthy)
	if n.Live && n.Partition == described.Partition && maps.Equal(n.Resources, described.Resources) &&
		maps.EqualFunc(n.Attributes, described.Attributes, slices.Equal) && isSameHealth(n.Unhealthy, described.Unhealthy) {
		return nil
	}
	if err := a.checkCapacity(n, h.Resources); err != nil {
		return err
	}
	if n.Live {
		a.redescribe(n, described, "")
	} else {
		described.SetAside = nil
		a.emit(&events.NodeJoined{NodeDescription: described})
	}
	return nil
}

func (a *Allocator) noteHealth(n *state.Node, unhealthy *events.Unhealthy) {
	if !isSameHealth(n.Unhealthy, unhealthy) {
		described := *n.NodeDescription
		described.Unhealthy = unhealthy
		a.redescribe(n, described, "")
	}
}

func tidyHealth(u *events.Unhealthy) *events.Unhealthy {
	if u == nil {
		return nil
	}
	return &events.Unhealthy{Reason: events.TidyReason(u.Reason), GPUs: sortedSet(u.GPUs)}
}

func isSameHealth(x, y *events.Unhealthy) bool {
	return x == y || x != nil && y != nil && x.Reason == y.Reason && slices.Equal(x.GPUs, y.GPUs)
}

// tidyAttributes sorts the lists and removes repeats, so that equal sets compare as equal.
func tidyAttributes(attributes events.Map[events.Values]) events.Map[events.Values] {
	tidy := make(events.Map[events.Values], len(attributes))
	for name, values := range attributes {
		if len(values) > 0 {
			tidy[name] = sortedSet(values)
		}
	}
	if len(tidy) == 0 {
		return nil
	}
	return tidy
}

// checkCapacity says why node n cannot have these resources, if it cannot.
func (a *Allocator) checkCapacity(n *state.Node, resources events.Resources) *events.Error {
	others := a.s.Total.Plus(&n.Capacity, -1).Plus(&a.s.Used, 1)
	uncommon := len(resources)
	for slot, name := range a.s.Names {
		inUse := others.At(resource.Slot(slot))
		if int64(resources[name]) > mostInCluster-inUse {
			return refusal(events.CodeTooLarge, "", "resources.%s: the cluster would have too much of it to count", name)
		}
		switch common, offered := resource.Slot(slot).IsCommon(), resources[name] > 0; {
		case common && offered:
			uncommon--
		case !common && !offered && inUse > 0:
			uncommon++
		}
	}
	if uncommon > events.MaxUncommonResources {
		return refusal(events.CodeTooLarge, "",
			"resources: the nodes would have %d resources among them beside cpu, memory, gpu and disk, and the limit is %d",
			uncommon, events.MaxUncommonResources)
	}
	return nil
}

// loseUnlisted releases the allocations that a heartbeat does not list, although its node has had time to learn of them.
func (a *Allocator) loseUnlisted(n *state.Node, running []events.AllocationID) {
	timeout := *a.s.Policy.NodeTimeout
	if timeout == 0 {
		return
	}
	listed := make(map[state.AllocationID]bool, min(len(running), int(n.Allocations.Len)))
	for _, id := range running {
		listed[a.s.FindAllocation(id)] = true
	}
	var unlisted []state.AllocationID
	for id := range a.s.OnNode(n) {
		if !listed[id] && a.s.Allocation(id).Started.Add(timeout) < a.s.Now {
			unlisted = append(unlisted, id)
		}
	}
	a.endAll(unlisted, ending{reason: events.ReleaseLost})
}

func (a *Allocator) nextNodeLoss() events.Time {
	if timeout := *a.s.Policy.NodeTimeout; timeout > 0 {
		for id := range a.s.LiveNodes() {
			return a.s.Node(id).Heard.Add(timeout)
		}
	}
	return 0
}

func (a *Allocator) loseSilentNodes(tick *events.Tick) {
	timeout := *a.s.Policy.NodeTimeout
	if late := tick.SpareAfter != 0 && a.s.Now > tick.SpareAfter; late || tick.SpareNodes || timeout == 0 {
		return
	}
	var silent []*state.Node
	for id := range a.s.LiveNodes() {
		if a.s.Node(id).Heard.Add(timeout) > a.s.Now {
			break
		}
		silent = append(silent, a.s.Node(id))
	}
	slices.SortFunc(silent, byName)
	for _, n := range silent {
		a.loseNode(n)
	}
}

func (a *Allocator) loseNode(n *state.Node) {
	a.endAll(slices.Collect(a.s.OnNode(n)), ending{reason: events.ReleaseLost, nodeLost: true})
	a.dropClaimsOn(n)
	a.emit(&events.NodeLost{NodeDescription: *n.NodeDescription})
}

func byName(x, y *state.Node) int { return strings.Compare(x.Node, y.Node) }

// How long lost nodes stay listed, and how many. A cloud gives every machine a new name, so the list would grow for ever.
const (
	lostNodeMillis = 7 * 24 * 3_600_000
	mostLostNodes  = 10_000
)

// nextForgotten returns the next node to be forgotten and when, or nil and 0. Nodes in maintenance are
// counted apart and have no time limit, since maintenance must outlast a long repair.
func (a *Allocator) nextForgotten() (*state.Node, events.Time) {
	if n, lost := a.s.LongestLost(true); lost > mostLostNodes {
		return n, a.s.Now
	}
	switch n, lost := a.s.LongestLost(false); {
	case lost == 0:
		return nil, 0
	case lost > mostLostNodes:
		return n, a.s.Now
	default:
		return n, n.LostAt + lostNodeMillis
	}
}

func (a *Allocator) forgetLostNodes() {
	for n, due := a.nextForgotten(); n != nil && due <= a.s.Now; n, due = a.nextForgotten() {
		a.emit(&events.NodeForgotten{Node: n.Node})
	}
}
