package fit

import "github.com/allot/allot/allocator/state"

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
