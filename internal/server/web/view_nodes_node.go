package web

import (
	"context"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// mostHolders is how many of a GPU's holders are named.
const mostHolders = 10

// nodeReply is one node, with a page of its allocations.
type nodeReply struct {
	nodeRow
	ReservedFor events.RequestID `json:"reserved_for,omitempty"`
	// Service has the command line's words for what keeps work off the node, now or later.
	Service []string `json:"service,omitempty"`
	// Holders has an entry for each of Devices.
	Holders     []gpuHolders            `json:"holders"`
	Page        Page                    `json:"page"`
	Allocations []events.AllocationView `json:"allocations"`
}

type gpuHolders struct {
	First []gpuHolder `json:"first,omitempty"`
	Count int         `json:"count"`
}

type gpuHolder struct {
	Allocation events.AllocationID `json:"allocation"`
	Request    events.RequestID    `json:"request"`
	// Share is how much of this device it holds.
	Share events.Number `json:"share"`
}

func nodeView(ctx context.Context, scene Scene) (*nodeReply, error) {
	name := scene.Params.Get("id")
	if name == "" {
		return nil, &events.Error{Code: events.CodeInvalid, Message: "name a node, as in #/node?id=n1"}
	}
	status, allocations, err := scene.Projector.NodeStatus(ctx, name)
	if err != nil {
		return nil, err
	}
	m, page := machineOf(&status), pageOf(len(allocations), scene.PageNumber("page"), nodesPerPage)
	return &nodeReply{
		nodeRow: m.row(), ReservedFor: m.ReservedFor, Service: text.Service(m.NodeView, scene.Now),
		Holders: holdersOf(len(m.Devices), allocations), Page: page, Allocations: allocations[page.From:page.To],
	}, nil
}

func holdersOf(devices int, allocations []events.AllocationView) []gpuHolders {
	holders := make([]gpuHolders, devices)
	for _, a := range allocations {
		for _, device := range a.GPUs {
			if device >= devices { // the node has since lost it
				continue
			}
			h := &holders[device]
			h.Count++
			if h.Count <= mostHolders {
				h.First = append(h.First, gpuHolder{a.Allocation, a.Request, min(a.Resources[events.GPU], events.Unit).Number(events.GPU)})
			}
		}
	}
	return holders
}
