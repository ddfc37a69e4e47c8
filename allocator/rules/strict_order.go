package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// strictOrder lets no request overtake the head of a leaf with "ordering: strict". The head is the first
// waiting request that could ever fit, and that neither max_running nor max_running_apps stops.
//
// A request that it has stopped is tried again after every decision. It gets through when the head starts, is cancelled or
// dropped, falls behind it in priority, can no longer fit, or is stopped by one of those.
var strictOrder = Limit{
	Code:    events.LimitStrictOrder,
	Applies: InStrictLeaf,
	Reads:   ReadsLeaf,
	Wakes:   AnyDecision,
	Append: func(c *Cluster, found []events.Limit, r *state.Request, _ state.AccountID) []events.Limit {
		if head := c.headBefore(r); head != nil {
			return append(found, strictOrderReason(c, head))
		}
		return found
	},
	SurvivesMoreNodes: func(c *Cluster, r *state.Request, account state.AccountID) bool {
		head := c.headBefore(r)
		return head != nil && !c.MoreNodesHelp(head, account)
	},
}

func strictOrderReason(c *Cluster, head *state.Request) events.Limit {
	return events.Limit{Code: events.LimitStrictOrder, Queue: c.Leaf(head).Path, Behind: head.ID}
}

// InStrictLeaf reports whether a request's leaf has strict ordering.
func InStrictLeaf(s *state.State, r *state.Request) bool {
	return s.Leaf(r).Policy.Ordering == events.OrderingStrict
}

// headBefore returns the head of a request's leaf if that ranks ahead of the request, or nil.
// Victims have been stopped for a request with a clearing, so it waits only for a head whose own room is due no later.
func (c *Cluster) headBefore(r *state.Request) *state.Request {
	id := c.Index.StrictHead(r.Account)
	if id == 0 || !Ahead(c.State, c.Request(id), r) {
		return nil
	}
	head := c.Request(id)
	if r.IsHeld() && (!head.IsHeld() || c.Claim(head.Claims[0]).Deadline > c.Claim(r.Claims[0]).Deadline) {
		return nil
	}
	return head
}

// StrictHead returns the head of a strict leaf's account, or 0.
func (c *Cluster) StrictHead(account state.AccountID) state.RequestID {
	for id := range c.Index.Waiting(account, false) {
		if c.contends(c.Request(id)) {
			return id
		}
	}
	return 0
}

// isNextToClear reports whether each request that is ahead of one has a clearing for all that it waits for, which trusts
// no work to end. The request cannot delay those, and would otherwise wait a grace for each of them.
func (c *Cluster) isNextToClear(r *state.Request) bool {
	for id := range c.Index.Waiting(r.Account, false) {
		ahead := c.Request(id)
		if cleared := ahead.IsHeld() && !ahead.Trusted && c.Claim(ahead.Claims[0]).Members >= ahead.Wanted(); !cleared && c.contends(ahead) {
			return !Ahead(c.State, ahead, r)
		}
	}
	return true
}
