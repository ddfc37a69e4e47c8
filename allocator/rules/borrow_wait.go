package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// borrowWait makes a request for the default partition wait for borrow_wait before it runs on a shared partition.
//
// A request that it has stopped is woken when that wait ends.
var borrowWait = Check{
	Code:     events.CheckBorrowWait,
	Kind:     SoftWait,
	WaitEnds: borrowWaitEnds,
	Reads:    ReadsPartition,
	Wakes:    WaitEnded,
	Fails: func(p *Probe, n *state.Node) Failures {
		return FailsIf(n.PartitionID != p.Home && p.Cluster.Borrowed(p.Request, n))
	},
}

func borrowWaitEnds(s *state.State, r *state.Request) events.Time {
	if len(s.Account(r.Account).Borrows) == 0 {
		return 0
	}
	if ends := r.WaitingSince.Add(*s.Policy.BorrowWait); s.Now < ends {
		return ends
	}
	return 0
}

// MayBorrow reports whether a waiting request's wait to borrow is over, or it never had one.
func MayBorrow(s *state.State, r *state.Request) bool { return borrowWaitEnds(s, r) == 0 }
