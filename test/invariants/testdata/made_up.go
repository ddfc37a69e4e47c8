package rules

import (
	"os"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// declare leaves a declaration out if the test asks for that mistake.
func declare[T Reads | Wakes](mistake string, declaration T) T {
	if os.Getenv("MISTAKE") == mistake {
		return 0
	}
	return declaration
}

// oneIn picks some of the nodes by name.
func oneIn(every byte, n *state.Node) bool { return n.Node[len(n.Node)-1]%every == 0 }

var lowPriority = Check{
	Code:  "low_priority",
	Kind:  Eligibility,
	Reads: declare("low_priority reads", ReadsPriority),
	Wakes: NodeDescribed,
	Fails: func(p *Probe, n *state.Node) Failures { return FailsIf(oneIn(4, n) && p.Request.Priority > 0) },
}

var halfFull = Check{
	Code:  "half_full",
	Kind:  Blocking,
	Wakes: NodeDescribed | NodeFreed,
	Fails: func(_ *Probe, n *state.Node) Failures {
		return FailsIf(oneIn(3, n) && 2*n.Used.At(resource.CPU) > n.Capacity.At(resource.CPU))
	},
}

var bigApp = Check{
	Code:    "big_app",
	Kind:    Blocking,
	Applies: func(_ *state.State, r *state.Request) bool { return len(r.ID.User())%2 == 1 },
	Reads:   ReadsApp,
	Wakes:   NodeDescribed | declare("big_app wakes", AppFreed),
	Fails:   func(p *Probe, n *state.Node) Failures { return FailsIf(oneIn(2, n) && p.App().Running >= 2) },
}

var busyLeaf = Check{
	Code:    "busy_leaf",
	Kind:    Blocking,
	Applies: func(_ *state.State, r *state.Request) bool { return r.Born%3 == 0 },
	Reads:   ReadsLeaf,
	Wakes:   NodeDescribed | declare("busy_leaf wakes", AnyDecision),
	Fails: func(p *Probe, n *state.Node) Failures {
		return FailsIf(!oneIn(2, n) && p.Cluster.Account(p.Request.Account).Running >= 3)
	},
}

var warmUp = Check{
	Code: "warm_up",
	Kind: SoftWait,
	WaitEnds: func(s *state.State, r *state.Request) events.Time {
		if ends := r.WaitingSince + 1500; r.Born%2 == 0 && s.Now < ends {
			return ends
		}
		return 0
	},
	Wakes: WaitEnded,
	Fails: func(_ *Probe, n *state.Node) Failures { return FailsIf(!oneIn(3, n)) },
}

var userCap = Limit{
	Code:  "user_cap",
	Reads: ReadsUser,
	Wakes: AnyDecision,
	Append: func(c *Cluster, found []events.Limit, r *state.Request, _ state.AccountID) []events.Limit {
		if c.UserAccount(r.UserAccount).Running < 6 {
			return found
		}
		return append(found, events.Limit{Code: "user_cap", Queue: c.Leaf(r).Path})
	},
}
