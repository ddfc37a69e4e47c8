package order

import "github.com/allot/allot/allocator/state"

// Reshare follows a change of shares.
func (x *Index) Reshare(done *state.Resharing) {
	for _, account := range done.Accounts {
		for _, id := range []seatID{seatOf(account, false), seatOf(account, true)} {
			if x.seats.At(id).taken {
				x.reseatUnder(id, done.Moved)
				x.touch(id)
			}
		}
	}
	x.settle()
	if done.Totals {
		for id := range x.fairLinks.All(x.fair) {
			x.rerank(&x.seats.At(id).lanes)
		}
	}
}

func (x *Index) reseatUnder(parent seatID, moved bool) {
	if x.seats.At(parent).madeSeats > 0 {
		x.reshareMade(parent, moved)
	}
	if tree := &x.seats.At(parent).seats; *tree != 0 {
		x.seatTrees.Revise(tree, func(id seatID, standing *Standing, sum *summary) {
			x.reseatUnder(id, moved)
			account := x.s.Account(id.account())
			*standing, *sum = x.standing(id, account), x.summarizeSeat(id, account)
		})
	}
}

// rerank moves the lanes of a fair leaf. Those of the apps that run nothing come first, and stay where they are.
func (x *Index) rerank(tree *LaneID) {
	var moved []LaneID
	for id := x.laneTrees.Seek(*tree, &afterIdleApps, nil); id != 0; id = x.laneTrees.Next(id, nil) {
		moved = append(moved, id)
	}
	for _, id := range moved {
		x.moveToShare(id)
	}
}
