package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector"
)

// nodeState is a word of the map's legend. A node may be in several states.
type nodeState string

const (
	nodeLost          nodeState = "lost"
	nodeStopped       nodeState = "stopped"
	nodeOvercommitted nodeState = "overcommitted"
	nodeUnhealthy     nodeState = "unhealthy"
	nodeSetAside      nodeState = "set aside"
	nodeDraining      nodeState = "draining"
	nodeDrained       nodeState = "drained"
	nodeCordoned      nodeState = "cordoned"
	nodeGPUsOut       nodeState = "some GPUs out"
	nodeBooked        nodeState = "booked"
	nodeReserved      nodeState = "reserved"
	nodeWindowAhead   nodeState = "window ahead"
	nodeBookingAhead  nodeState = "booking ahead"
	nodeInService     nodeState = "in service"
)

var (
	// nodeTroubles are the states that need an operator's attention, the gravest first.
	nodeTroubles = []nodeState{nodeLost, nodeStopped, nodeOvercommitted, nodeUnhealthy, nodeSetAside, nodeDraining, nodeDrained, nodeCordoned, nodeGPUsOut}
	nodeStates   = slices.Concat(nodeTroubles, []nodeState{nodeBooked, nodeReserved, nodeWindowAhead, nodeBookingAhead, nodeInService})
)

// nodeCondition is a state, with its start and its cause where those are known.
type nodeCondition struct {
	State  nodeState       `json:"state"`
	Since  projector.Onset `json:"since"`
	Reason string          `json:"reason,omitempty"`
	// Begins is set for a window or a booking that lies ahead.
	Begins events.Time `json:"begins,omitempty"`
}

// machine is a node with its conditions, in the order of nodeStates. It has at least one.
type machine struct {
	*projector.NodeStatus
	conditions []nodeCondition
}

func machineOf(n *projector.NodeStatus) machine {
	m := machine{NodeStatus: n}
	m.addHealth()
	m.addMaintenance()
	m.addPlans()
	slices.SortStableFunc(m.conditions, func(x, y nodeCondition) int { return compareStates(x.State, y.State) })
	if len(m.conditions) == 0 || !m.isTroubled() {
		m.add(nodeInService, projector.Onset{}, "")
	}
	return m
}

func compareStates(x, y nodeState) int {
	return cmp.Compare(slices.Index(nodeStates, x), slices.Index(nodeStates, y))
}

// state is the gravest of the node's states.
func (m *machine) state() nodeState { return m.conditions[0].State }

func (m *machine) isTroubled() bool { return slices.Contains(nodeTroubles, m.state()) }

func (m *machine) is(state nodeState) bool {
	return slices.ContainsFunc(m.conditions, func(c nodeCondition) bool { return c.State == state })
}

func (m *machine) add(state nodeState, since projector.Onset, reason string) {
	if !m.is(state) {
		m.conditions = append(m.conditions, nodeCondition{State: state, Since: since, Reason: reason})
	}
}

func (m *machine) addAhead(state nodeState, begins events.Time) {
	if !m.is(state) {
		m.conditions = append(m.conditions, nodeCondition{State: state, Begins: begins})
	}
}

func (m *machine) addHealth() {
	report, down := cmp.Or(m.Unhealthy, &events.Unhealthy{}), projector.Onset{Time: m.DownSince}
	switch {
	case m.Withdrawn != nil: // it stays so once its heartbeats have ceased too
		m.add(nodeStopped, down, cmp.Or(report.Reason, "its agent stopped"))
		return
	case m.Lost:
		m.add(nodeLost, down, "its heartbeats ceased")
		return
	case len(m.Resources) == 0:
		m.add(nodeStopped, down, cmp.Or(report.Reason, "it offers no resources"))
		return
	case len(report.GPUs) > 0:
		m.add(nodeGPUsOut, m.Since.Unhealthy, report.Reason)
	case m.Unhealthy != nil:
		m.add(nodeUnhealthy, m.Since.Unhealthy, report.Reason)
	}
	if len(m.Overcommitted) > 0 {
		m.add(nodeOvercommitted, m.Since.Overcommitted, "its work holds "+text.Resources(m.Overcommitted)+" more than it has")
	}
	if m.SetAside != nil {
		m.add(nodeSetAside, m.Since.SetAside, "it could not start "+string(m.SetAside.Request))
	}
}

func (m *machine) addMaintenance() {
	switch {
	case m.Maintenance == events.ModeCordon:
		m.add(nodeCordoned, m.Since.Maintenance, m.MaintenanceReason)
	case m.Maintenance == events.ModeDrain && m.Running > 0:
		m.add(nodeDraining, m.Since.Maintenance, m.MaintenanceReason)
	case m.Maintenance == events.ModeDrain:
		m.add(nodeDrained, m.Since.Maintenance, m.MaintenanceReason)
	}
}

func (m *machine) addPlans() {
	for _, w := range m.Windows {
		if w.Begun {
			m.add(nodeGPUsOut, projector.Onset{Time: w.From}, w.Reason)
		} else {
			m.addAhead(nodeWindowAhead, w.From)
		}
	}
	for _, b := range m.Bookings {
		if b.Begun {
			m.add(nodeBooked, projector.Onset{Time: b.From}, "for "+text.Names(b.Users))
		} else {
			m.addAhead(nodeBookingAhead, b.From)
		}
	}
	if m.ReservedFor != "" {
		m.add(nodeReserved, projector.Onset{}, "for "+string(m.ReservedFor))
	}
}

// The keys that a filter or a grouping has besides the nodes' attributes.
const (
	partitionKey = "partition"
	stateKey     = "state"
)

// groupBy names the node's group.
func (m *machine) groupBy(key string) string {
	switch key {
	case partitionKey:
		return m.Partition
	case stateKey:
		return string(m.state())
	}
	return cmp.Or(strings.Join(m.Attributes[key], ","), "(none)")
}

// offered is what the node has or, if it is down, what it had.
func (m *machine) offered() events.Resources {
	if len(m.Resources) == 0 {
		return m.Withdrawn
	}
	return m.Resources
}

// gpuDevice is one GPU.
type gpuDevice struct {
	Used events.Number `json:"used"`
	// Closed is true if it takes no new work.
	Closed bool `json:"closed,omitempty"`
}

func (m *machine) devices() []gpuDevice {
	devices := make([]gpuDevice, len(m.Devices))
	for i, used := range m.Devices {
		devices[i] = gpuDevice{Used: used, Closed: len(m.Room) == 0 || slices.Contains(m.ClosedGPUs, i)}
	}
	return devices
}
