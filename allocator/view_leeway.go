package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostSmallerAsks is how many ways to ask for less are worth trying.
const mostSmallerAsks = 3

// Leeway is what could be changed for a request that waits. It has hints, which only a trial can prove.
type Leeway struct {
	// Request is the request as it is scheduled now.
	Request events.Accepted
	// SmallerAsks would fit now. The first gives up the least.
	SmallerAsks []events.Resources
	// InMaintenance has nodes that could hold it.
	InMaintenance []string
	// Specimen is a node that could hold it, or nil.
	Specimen *events.NodeDescription
	// Queues are the other leaves that would accept it, and Partitions the others with nodes that its own leaf may name.
	Queues, Partitions []string
}

// Leeway returns the hints for a live request.
func (a *Allocator) Leeway(id events.RequestID) Leeway {
	r := a.s.Request(a.s.FindRequest(id))
	leeway := Leeway{
		Request: a.s.Accepted(r), SmallerAsks: a.judge.SmallerAsks(r, mostSmallerAsks),
		InMaintenance: a.judge.InMaintenance(r), Specimen: a.judge.Specimen(r),
	}
	leeway.Queues = slices.DeleteFunc(slices.Clone(a.s.Policy.Leaves()), func(path string) bool { return !a.wouldAccept(path, &leeway.Request) })
	leeway.Partitions = slices.DeleteFunc(a.s.PartitionNames(), func(name string) bool {
		return name == leeway.Request.Partition || !a.s.Leaf(r).Policy.MayName(name) || a.s.Partition(a.s.FindPartition(name)).Nodes == 0
	})
	return leeway
}

// wouldAccept reports whether another leaf would take a request, and has the headroom for it.
func (a *Allocator) wouldAccept(path string, r *events.Accepted) bool {
	leaf := a.s.Policy.Lookup(path)
	if path == r.Queue || a.checkQueue(path, leaf, r.Request.User(), r) != nil {
		return false
	}
	partition := a.s.FindPartition(r.Partition)
	allowance := a.s.AllowanceIf(leaf, r.Partition, a.s.Partition(partition).Total)
	return hasHeadroom(a.s, &allowance, a.s.Account(a.s.FindAccount(a.s.FindQueue(path), partition)), r.Resources)
}

func hasHeadroom(s *state.State, allowance *state.Allowance, books *state.Account, ask events.Resources) bool {
	return !slices.ContainsFunc(ask.Names(), func(name string) bool {
		slot := s.Names.Slot(name)
		return s.Blocks(slot) && int64(ask[name]) > allowance.Max.At(slot)-books.Used.At(slot)
	})
}
