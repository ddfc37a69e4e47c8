package snapshot

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// The record types of format version 1, which are frozen. They are copies of the state's
// types, except for the types from events, whose encoding never changes.

type v1Header struct {
	Seq    uint64         `json:"seq"`
	N      uint64         `json:"n"`
	Now    events.Time    `json:"now"`
	Config *events.Config `json:"config"`
	Ration v1Ration       `json:"ration"`
	Market v1Market       `json:"market"`
}

type v1Ration struct {
	Second     int64 `json:"second"`
	NodeChecks int   `json:"node_checks"`
}

type v1Market struct {
	Seen    int64     `json:"seen"`
	Classes []v1Class `json:"classes,omitempty"`
	Prices  []v1Price `json:"prices,omitempty"`
}

type v1Class struct {
	GPU         int64               `json:"gpu"`
	Constraints []events.Constraint `json:"constraints,omitempty"`
	Count       int64               `json:"count"`
	CPU         int64               `json:"cpu"`
	MemoryMiB   int64               `json:"memory_mib"`
}

type v1Price struct {
	GPU         int64               `json:"gpu"`
	Constraints []events.Constraint `json:"constraints,omitempty"`
	CPU         int64               `json:"cpu"`
	MemoryMiB   int64               `json:"memory_mib"`
	Price       int64               `json:"price"`
}

type v1Node struct {
	Description *events.NodeDescription `json:"description"`
	Live        bool                    `json:"live"`
	Heard       events.Time             `json:"heard"`
}

type v1Request struct {
	Accepted    events.Accepted `json:"accepted"`
	Progress    v1Progress      `json:"progress"`
	AppBorn     uint64          `json:"app_born"`
	Reservation *v1Reservation  `json:"reservation,omitempty"`
}

type v1Progress struct {
	Born         uint64         `json:"born"`
	Submitted    events.Time    `json:"submitted"`
	WaitingSince events.Time    `json:"waiting_since"`
	Granted      int            `json:"granted"`
	Ended        int32          `json:"ended"`
	Outcome      events.Outcome `json:"outcome"`
	Veto         v1Veto         `json:"veto"`
	Leader       string         `json:"leader,omitempty"`
}

type v1Veto struct {
	Verdict events.Verdict `json:"verdict,omitempty"`
	Pending int            `json:"pending,omitempty"`
	Names   string         `json:"names,omitempty"`
}

type v1Reservation struct {
	Reserved events.Reserved `json:"reserved"`
	Born     uint64          `json:"born"`
	Since    events.Time     `json:"since"`
	Stalled  bool            `json:"stalled"`
}

type v1Allocation struct {
	Request  events.RequestID  `json:"request"`
	K        int               `json:"k"`
	Node     string            `json:"node"`
	Born     uint64            `json:"born"`
	Started  events.Time       `json:"started"`
	GPUs     []int             `json:"gpus,omitempty"`
	Rank     int               `json:"rank,omitempty"`
	Stopping events.StopReason `json:"stopping,omitempty"`
	Deadline events.Time       `json:"deadline,omitempty"`
}

type v1Ended struct {
	Request events.RequestID `json:"request"`
	Queue   string           `json:"queue"`
	Digest  string           `json:"digest"`
	Granted int              `json:"granted"`
	Outcome events.Outcome   `json:"outcome"`
	N       uint64           `json:"n"`
	At      events.Time      `json:"at"`
}

type v1Image = records[v1Header, v1Node, v1Request, v1Allocation, v1Ended]

// fromV1 and toV1 use type conversions where they can, so that they stop compiling when the state gains a field.
func fromV1(v *v1Image) *state.Image {
	h := v.Header
	market := state.Pricing{
		Seen: h.Market.Seen,
		Classes: convert(h.Market.Classes, func(c v1Class) state.Class {
			return state.Class{Kind: state.Kind{GPU: c.GPU, Constraints: c.Constraints}, Count: c.Count, CPU: c.CPU, MemoryMiB: c.MemoryMiB}
		}),
		Prices: convert(h.Market.Prices, func(p v1Price) state.Price {
			return state.Price{Kind: state.Kind{GPU: p.GPU, Constraints: p.Constraints}, CPU: p.CPU, MemoryMiB: p.MemoryMiB, Price: p.Price}
		}),
	}
	return &state.Image{
		Header: state.ImageHeader{Seq: h.Seq, N: h.N, Now: h.Now, Config: h.Config, VetoCost: state.VetoCost(h.Ration), Pricing: market, Rules: 1},
		Nodes: convert(v.Nodes, func(n v1Node) state.NodeImage {
			return state.NodeImage{Description: n.Description, Live: n.Live, Heard: n.Heard}
		}),
		Requests: convert(v.Requests, requestFromV1),
		Allocations: convert(v.Allocations, func(a v1Allocation) state.AllocationImage {
			return state.AllocationImage{
				Request: a.Request, K: a.K, Node: a.Node, Born: a.Born, Started: a.Started, GPUs: a.GPUs, Rank: a.Rank, Stopping: a.Stopping, Deadline: a.Deadline,
			}
		}),
		Ended: convert(v.Ended, func(e v1Ended) state.Ended {
			return state.Ended{Request: e.Request, Queue: e.Queue, Digest: e.Digest, Granted: e.Granted, Outcome: e.Outcome, N: e.N, At: e.At}
		}),
	}
}

func requestFromV1(r v1Request) state.RequestImage {
	p := r.Progress
	progress := state.Progress{
		Born: p.Born, Submitted: p.Submitted, WaitingSince: p.WaitingSince, Granted: p.Granted,
		Ended: p.Ended, Outcome: p.Outcome, Veto: state.Veto(p.Veto), Leader: p.Leader,
	}
	image := state.RequestImage{Accepted: r.Accepted, Progress: progress, AppBorn: r.AppBorn}
	if r.Reservation != nil {
		image.Claims = []state.ClaimImage{state.ClaimImage(*r.Reservation)}
	}
	return image
}

func toV1(image *state.Image) *v1Image {
	h := image.Header
	market := v1Market{
		Seen:    h.Pricing.Seen,
		Classes: convert(h.Pricing.Classes, func(c state.Class) v1Class { return v1Class{c.GPU, c.Constraints, c.Count, c.CPU, c.MemoryMiB} }),
		Prices:  convert(h.Pricing.Prices, func(p state.Price) v1Price { return v1Price{p.GPU, p.Constraints, p.CPU, p.MemoryMiB, p.Price} }),
	}
	return &v1Image{
		Header:   v1Header{h.Seq, h.N, h.Now, h.Config, v1Ration(h.VetoCost), market},
		Nodes:    convert(image.Nodes, func(n state.NodeImage) v1Node { return v1Node{n.Description, n.Live, n.Heard} }),
		Requests: convert(image.Requests, requestToV1),
		Allocations: convert(image.Allocations, func(a state.AllocationImage) v1Allocation {
			return v1Allocation{a.Request, a.K, a.Node, a.Born, a.Started, a.GPUs, a.Rank, a.Stopping, a.Deadline}
		}),
		Ended: convert(image.Ended, func(e state.Ended) v1Ended {
			return v1Ended{e.Request, e.Queue, e.Digest, e.Granted, e.Outcome, e.N, e.At}
		}),
	}
}

func requestToV1(r state.RequestImage) v1Request {
	p := r.Progress
	progress := v1Progress{p.Born, p.Submitted, p.WaitingSince, p.Granted, p.Ended, p.Outcome, v1Veto(p.Veto), p.Leader}
	request := v1Request{Accepted: r.Accepted, Progress: progress, AppBorn: r.AppBorn}
	if len(r.Claims) > 0 {
		request.Reservation = (*v1Reservation)(&r.Claims[0])
	}
	return request
}

// convert keeps a nil list nil, because nil and empty lists are encoded differently.
func convert[From, To any](list []From, one func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i := range list {
		converted[i] = one(list[i])
	}
	return converted
}
