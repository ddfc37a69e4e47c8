package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/index/order"
	"github.com/allot/allot/allocator/state"
)

// Idle queues tie in the order. One whose work needs all the room that comes free is idle again each time, and would win every
// tie until its backlog was gone. So the queue that has lost a tie reserves.

// tie is a grant in a queue that ran nothing.
type tie struct {
	queue  state.AccountID
	winner order.Candidate
}

// noteTies is for a placement that is about to be granted. It keeps the last tie among the children of each parent.
func (a *Allocator) noteTies(p placement) {
	r := a.s.Request(p.request)
	if a.s.Borrowed(r, a.s.Node(p.nodes[0])) {
		return
	}
	for id := r.Account; a.s.Account(id).Parent != 0 && a.s.Account(id).Running == 0; id = a.s.Account(id).Parent {
		isSibling := func(t tie) bool { return a.s.Account(t.queue).Parent == a.s.Account(id).Parent }
		a.step.ties = append(slices.DeleteFunc(a.step.ties, isSibling), tie{id, order.Candidate{Request: p.request, Account: r.Account}})
	}
}

// reserveAfterTies is for when nothing more fits. If a winner has more work waiting, the first of the idle siblings that now rank ahead of it reserves.
func (a *Allocator) reserveAfterTies() {
	since := a.mayReserveSince()
	for _, t := range a.step.ties {
		if a.step.searches < a.mostSearches() {
			a.order.EachIdleLeafAhead(t.queue, since, func(leaf state.AccountID, _ bool) bool { return !a.reserveIn(leaf, false, t.winner, since) })
		}
	}
	a.step.ties = a.step.ties[:0]
}
