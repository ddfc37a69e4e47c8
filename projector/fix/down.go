package fix

import (
	"fmt"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// returnedNodes sends the heartbeats that nodes which are down would, once they are back.
func returnedNodes(hints *allocator.FixHints) knob {
	nodes := hints.Down[:min(len(hints.Down), maxNodes)]
	return knob{name: "return", severity: repairNodes, levels: len(nodes), set: func(d *draft, level int) string {
		d.returned = make([]input, level)
		for i, n := range nodes[:level] {
			d.returned[i] = healthyHeartbeat(n)
		}
		names := text.Mapped(d.returned, func(in input) string { return in.sender })
		return fmt.Sprintf("bring back %s, which %s down", few(names, "node"), text.Pick(level == 1, "is", "are"))
	}}
}

func healthyHeartbeat(n *events.NodeDescription) input {
	return input{n.Node, &events.Heartbeat{Resources: n.Resources, Partition: n.Partition, Attributes: n.Attributes}}
}
