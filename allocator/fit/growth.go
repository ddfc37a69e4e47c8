package fit

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// MoreNodesHelp gives, for waiting requests of one account, what each one's
// explanation would say under that name. It makes no pass over the nodes.
func (j *Judge) MoreNodesHelp(requests []*state.Request) []bool {
	helped := make([]bool, len(requests))
	// One account at a time, since the judge remembers the users of only one.
	for account := range j.accounts(requests[0]) {
		for i, r := range requests {
			helped[i] = helped[i] || !j.limitLasts(r, account)
		}
	}
	return helped
}

// limitLasts reports whether a limit would stop a request on an account however large the cluster grew.
func (j *Judge) limitLasts(r *state.Request, account state.AccountID) bool {
	for id, a := account, j.s.Account(account); a.Parent != 0; id, a = a.Parent, j.s.Account(a.Parent) {
		for _, need := range j.s.Shape(r.Shape).Needs {
			used := a.Used.At(need.Slot) + j.keptFrom(r, id, need.Slot) // with more nodes, the holders would be running
			enforced := j.s.Blocks(need.Slot) || j.s.Entitlement(a).Ceiling.At(resource.Memory) == 0
			if enforced && need.Amount*int64(r.Unit()) > j.ceilingOf(a, need)-used {
				return true
			}
		}
	}
	return slices.ContainsFunc(slices.Clone(j.Limits(r, account)), func(limit events.Limit) bool {
		switch limit.Code {
		case events.LimitUser:
			return j.userLimitLasts(r, account)
		case events.LimitStrictOrder:
			return j.limitLasts(j.s.Request(j.s.FindRequest(limit.Behind)), account)
		default:
			return limit.Code == events.LimitApps
		}
	})
}
