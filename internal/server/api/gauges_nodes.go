package api

import (
	"iter"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot/allot/events"
)

var (
	byClosure = []string{"partition", "reason"}

	nodesDesc       = prometheus.NewDesc("allot_nodes", "Nodes that are not lost.", []string{"partition"}, nil)
	closedNodesDesc = prometheus.NewDesc("allot_nodes_closed", "Whole nodes that take no new work, or only some.", byClosure, nil)
	closedGPUsDesc  = prometheus.NewDesc("allot_gpus_closed", "GPUs that take no new work, or only some, alone or with their nodes.", byClosure, nil)
	bookingsDesc    = prometheus.NewDesc("allot_bookings", "Bookings that are ahead or in force.", []string{"state"}, nil)

	closures = []events.Check{events.CheckMaintenance, events.CheckUnhealthy, events.CheckSetAside, events.CheckWindow, events.CheckBooked}
)

// nodes reports every reason on every partition that the queues have, so that an alert sees 0 and not a gap.
func (out reporter) nodes(queues []events.QueueView, nodes iter.Seq[events.NodeView]) {
	type place struct {
		partition string
		reason    events.Check
	}
	live, closedNodes, closedGPUs := map[string]int{}, map[place]int{}, map[place]int{}
	for _, q := range queues {
		live[q.Partition] = 0
	}
	for n := range nodes {
		if n.Lost {
			continue
		}
		live[n.Partition]++
		for _, reason := range closures {
			at := place{n.Partition, reason}
			whole, gpus := closedBy(&n, reason)
			if whole {
				closedNodes[at]++
			}
			for device := range n.Devices {
				if whole || slices.Contains(gpus, device) {
					closedGPUs[at]++
				}
			}
		}
	}
	for partition, count := range live {
		out.gauge(nodesDesc, float64(count), partition)
		for _, reason := range closures {
			out.gauge(closedNodesDesc, float64(closedNodes[place{partition, reason}]), partition, string(reason))
			out.gauge(closedGPUsDesc, float64(closedGPUs[place{partition, reason}]), partition, string(reason))
		}
	}
}

// closedBy says whether a reason closes a whole node, or else which of its GPUs.
func closedBy(n *events.NodeView, reason events.Check) (whole bool, gpus []int) {
	switch reason {
	case events.CheckUnhealthy:
		if n.Unhealthy != nil {
			return len(n.Unhealthy.GPUs) == 0, n.Unhealthy.GPUs
		}
	case events.CheckSetAside:
		whole = n.SetAside != nil
	case events.CheckBooked:
		whole = slices.ContainsFunc(n.Bookings, func(b events.BookingView) bool { return b.Begun })
	case events.CheckMaintenance:
		_, gpus = windowsOf(n, true)
		whole = n.Maintenance == events.ModeCordon || n.Maintenance == events.ModeDrain
	case events.CheckWindow:
		return windowsOf(n, false)
	default:
	}
	return whole, gpus
}

// windowsOf says what a node's windows are for: those that have begun, or else those that are ahead.
func windowsOf(n *events.NodeView, begun bool) (whole bool, gpus []int) {
	for _, w := range n.Windows {
		if w.Begun == begun {
			whole, gpus = whole || len(w.GPUs) == 0, append(gpus, w.GPUs...)
		}
	}
	return whole, gpus
}

func (out reporter) bookings(bookings []events.BookingView) {
	ahead := 0
	for _, b := range bookings {
		if !b.Begun {
			ahead++
		}
	}
	out.gauge(bookingsDesc, float64(ahead), "ahead")
	out.gauge(bookingsDesc, float64(len(bookings)-ahead), "in_force")
}
