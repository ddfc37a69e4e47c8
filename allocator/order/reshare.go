package order

import "github.com/allot/allot/events"

// Reshare follows a change of totals, which moves every share.
func (x *Index) Reshare() { x.reseatAll(&x.passes) }

func (x *Index) reseatAll(tree *seatID) {
	x.seatTrees.Revise(tree, func(id seatID, standing *Standing, sum *summary) {
		st, account := x.seats.At(id), x.s.Account(id.account())
		if st.seats != 0 {
			x.reseatAll(&st.seats)
		} else if x.s.Queue(account.Queue).Policy.Ordering == events.OrderingFair {
			x.rerank(&st.lanes)
		}
		*standing, *sum = x.standing(id, account), x.summarizeSeat(st, account)
	})
}

// rerank moves the lanes of a fair leaf. Those of the apps that run nothing come first, and stay where they are.
func (x *Index) rerank(tree *LaneID) {
	var moved []LaneID
	for id := x.laneTrees.Seek(*tree, &afterIdleApps, nil); id != 0; id = x.laneTrees.Next(id, nil) {
		moved = append(moved, id)
	}
	for _, id := range moved {
		rank := *x.laneTrees.Key(id)
		rank.appShare = x.s.Share(&x.s.App(x.lanes.At(id).app).Used, &x.s.Total)
		x.laneTrees.Move(tree, id, rank, *x.laneTrees.Own(id))
	}
}
