// Package rules says what may run where, and in what order. Each rule has one file, named after its code or its config key.
//
// A [Check] tests whether a request may run on one node. A [Limit] stops a request whatever the node. The tables in checks.go and
// limits.go list them all. Placing, explaining, reserving and preempting run those same tables, so they cannot disagree.
//
// Each rule declares when it applies, what it reads of a request, and what wakes a request that it has stopped (rule.go). The
// indexes derive their keys and their wake-ups from that. The order of queues and requests is in ordering.go, and the order of
// nodes in placement.go and defrag.go. A rule changes nothing in the state but its count of effort.
package rules

import (
	"iter"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
)

// Cluster is all that a rule may look at.
type Cluster struct {
	*state.State
	Index Index
}

// Index answers the questions that would cost a rule a pass over the nodes or the requests.
type Index interface {
	// Waiting yields, in order, the requests that wait in a leaf's account, or that may borrow through it.
	// It may skip a request that never fits, or that has the same [Key] as an earlier one.
	Waiting(account state.AccountID, borrowing bool) iter.Seq[state.RequestID]
	// EverFits reports whether the request would fit in an empty cluster. See never_fits.go.
	EverFits(r *state.Request) bool
	// HasOtherNode reports whether the request could start, on its own partition and once other work had gone, without some nodes.
	// It counts no node that is out of service, or booked for others now.
	HasOtherNode(r *state.Request, except []string) bool
	// SeatsWithMoreNodes is [Probe.SeatsWithMoreNodes], cached.
	SeatsWithMoreNodes(r *state.Request, partition state.PartitionID) int
	// StrictHead is [Cluster.StrictHead], cached.
	StrictHead(account state.AccountID) state.RequestID
	// LeafUsers returns a [LeafUsers] that has been reset for the account since the state last changed.
	LeafUsers(account state.AccountID, borrowing bool) *LeafUsers
	// SeatsBesideClaims returns how many of the request's allocations, up to most, could start on a node without delaying a claim.
	SeatsBesideClaims(p *Probe, n *state.Node, most int) int
	// KeptUnder returns how much of an account's headroom in one resource claims keep from a request.
	KeptUnder(r *state.Request, account state.AccountID, slot resource.Slot) int64
}
