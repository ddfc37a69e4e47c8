package allocator

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Remainder is what has still to start of a live request.
type Remainder struct {
	// Request has in its After only the dependencies that have not finished.
	Request events.Accepted
	// Indexes has those that wait, the lowest first.
	Indexes []int
}

// Remainder returns what has still to start of a live request.
func (a *Allocator) Remainder(id events.RequestID) Remainder {
	r := a.s.Request(a.s.FindRequest(id))
	left := Remainder{Request: a.s.Accepted(r), Indexes: a.s.WaitingIndexes(r)}
	left.Request.After = nil
	for at := range a.s.Unfinished(r) {
		left.Request.After = append(left.Request.After, r.After[at])
	}
	return left
}

// Dependents returns the requests that a live request blocks, directly or through others, the oldest first.
func (a *Allocator) Dependents(id events.RequestID) (dependents []events.RequestID) {
	if a.s.BlockedRequests() == 0 || a.s.FindRequest(id) == 0 {
		return nil
	}
	blocks := map[*state.Request]bool{a.s.Request(a.s.FindRequest(id)): true}
	for handle := range a.s.Requests() {
		r := a.s.Request(handle)
		for _, other := range a.s.Unfinished(r) {
			if blocks[other] {
				blocks[r], dependents = true, append(dependents, r.ID)
				break
			}
		}
	}
	return dependents
}

// Tally returns the tally of a live array, or nil.
func (a *Allocator) Tally(id events.RequestID) *events.Tally {
	if live := a.s.FindRequest(id); live != 0 {
		return a.s.Tally(a.s.Request(live))
	}
	return nil
}
