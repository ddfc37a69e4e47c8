package simulate

import (
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/events"
)

// withInstantLoss returns a config under which a tick can lose any node that has not just been heard from. Only [simulation.lose] sends such a tick.
func withInstantLoss(config *events.Config) *events.Config {
	changed := *config
	changed.NodeTimeout, changed.Replaces = new(events.Duration(time.Millisecond)), ""
	return &changed
}

// lose has some nodes fall silent, and the others speak.
func (s *simulation) lose(nodes []string) {
	others := maps.Clone(s.meter.nodes)
	for _, node := range nodes {
		delete(others, node)
	}
	for _, node := range slices.Sorted(maps.Keys(others)) {
		s.send(node, &events.Heartbeat{})
	}
	s.lastTick = s.now
	s.send("", &events.Tick{})
}

// evacuate stops all work on a node that is about to be removed.
func (s *simulation) evacuate(operator, node string) {
	s.send(operator, &events.Maintenance{Node: node, Mode: events.ModeCordon})
	_, allocations, _ := s.cluster.Node(node)
	for _, a := range allocations {
		s.send(node, &events.Complete{Allocation: a.Allocation, Stopped: true})
	}
}
